#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/memory/flat_map.h"
#include "graph/graph.h"
#include "graph/onnx/format/attributes.h"
#include "graph/onnx/import/operator_support.h"

namespace sardonyx {

class Scope;

/// A graph in an attribute, and where it is written. A function's node may get it from a call.
struct GraphAttribute {
    const proto::Graph* body;
    const Scope* author;
};

using GraphAttributes = std::map<std::string, GraphAttribute, std::less<>>;

/// What the names in one graph, or in one call of a function, stand for.
class Scope {
public:
    Scope(Graph& graph, const ProtoOpsets& opsets, Attributes call_attributes = {})
        : graph_(graph), opsets_(opsets), call_attributes_(std::move(call_attributes)) {}

    /// For a subgraph, which may use the names of `outer`, and the opsets and attributes of `author`.
    Scope(Graph& graph, Scope& outer, const Scope& author)
        : graph_(graph),
          opsets_(author.opsets_),
          call_attributes_(author.call_attributes_),
          call_graphs_(author.call_graphs_),
          outer_(&outer) {}

    /// For a call that passes graphs. They may use the names of `caller` that the function does not define itself.
    void receive_graphs(GraphAttributes graphs, Scope& caller) {
        call_graphs_ = std::move(graphs);
        outer_ = call_graphs_.empty() ? nullptr : &caller;
    }

    [[nodiscard]] Graph& graph() const { return graph_; }
    [[nodiscard]] const ProtoOpsets& opsets() const { return opsets_; }
    [[nodiscard]] const Attributes& call_attributes() const { return call_attributes_; }
    [[nodiscard]] const GraphAttributes& call_graphs() const { return call_graphs_; }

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
    GraphAttributes call_graphs_;
    Scope* outer_ = nullptr;
    FlatMap<std::string, Edge*> edges_;
    std::unordered_map<std::string, std::string> withheld_;
    std::vector<Edge*> captures_;
};

}  // namespace sardonyx
