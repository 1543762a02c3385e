#pragma once

#include <vector>

#include "core/memory/flat_map.h"
#include "graph/graph.h"

namespace sardonyx {

/// What folding may add to the constants of a graph and its subgraphs, over any number of rounds, so that a small file
/// cannot unfold into a large session.
class FoldingBudget {
public:
    explicit FoldingBudget(const Graph& graph);

    /// Whether a node whose inputs are constant may be folded into results of that many bytes.
    [[nodiscard]] bool admits(const Node& node, double result_bytes) const;

    /// Whether a constant input would leave memory with the node.
    [[nodiscard]] bool frees(const Node& node, const Edge& input) const;

    /// Call it before `results` take the node's place.
    void charge(const Node& node, const std::vector<Edge*>& results);

private:
    void allow_for_constants(const Graph& graph);

    double bytes_left_;

    /// The one edge that holds some elements. Null if none does, or several, as when subgraphs capture a weight.
    FlatMap<const void*, const Edge*> holders_;
};

/// Each input once, without the omitted ones.
std::vector<Edge*> distinct_inputs(const Node& node);

}  // namespace sardonyx
