#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "graph/onnx/operator_support.h"

namespace sardonyx {

/// What the names in one graph, or in one call of a function, stand for.
class Scope {
public:
    Scope(Graph& graph, const ProtoOpsets& opsets, Attributes call_attributes = {})
        : graph_(graph), opsets_(opsets), call_attributes_(std::move(call_attributes)) {}

    /// For a subgraph, which may use the names of `outer`.
    Scope(Graph& graph, Scope& outer)
        : graph_(graph), opsets_(outer.opsets_), call_attributes_(outer.call_attributes_), outer_(&outer) {}

    [[nodiscard]] Graph& graph() const { return graph_; }
    [[nodiscard]] const ProtoOpsets& opsets() const { return opsets_; }
    [[nodiscard]] const Attributes& call_attributes() const { return call_attributes_; }

    /// A null edge stands for an argument that the caller of a function left out.
    void define(const std::string& name, Edge* edge);

    /// Records an optional output that is not computed. Reading it is an error.
    void withhold(const std::string& name, std::string description);

    /// Null for the empty name of an omitted input. A name from outside becomes a constant or an input of this graph.
    Edge* find(const std::string& name);

    /// The outer edges that have become inputs, in their order.
    [[nodiscard]] const std::vector<Edge*>& captures() const { return captures_; }

private:
    Edge* capture(const std::string& name, Edge* outer_edge);

    Graph& graph_;
    const ProtoOpsets& opsets_;
    Attributes call_attributes_;
    Scope* outer_ = nullptr;
    std::unordered_map<std::string, Edge*> edges_;
    std::unordered_map<std::string, std::string> withheld_;
    std::vector<Edge*> captures_;
};

}  // namespace sardonyx
