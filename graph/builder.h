#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace sardonyx {

/// Adds nodes at one place in a graph, checking their types and inferring their shapes as it goes.
class Builder {
public:
    /// Appends to the graph.
    Builder(Graph& graph, std::string origin) : graph_(graph), origin_(std::move(origin)) {}

    /// Inserts in front of a node that is about to be replaced.
    Builder(Graph& graph, Node& replaced) : graph_(graph), before_(&replaced), origin_(replaced.origin) {}

    /// Without parameters, a node has its operator's defaults.
    Edge* add(std::string_view op, std::vector<Edge*> inputs, Parameters parameters = {});
    Node& add_node(std::string_view op, std::vector<Edge*> inputs, Parameters parameters, size_t output_count);
    Node& add_node(const Operator& op, std::vector<Edge*> inputs, Parameters parameters, size_t output_count);

    /// The same computation as `node`, on other inputs.
    Node& add_like(const Node& node, std::vector<Edge*> inputs);

    /// Adds the nodes of another graph, reading the first of `inputs` for its own, and returns its outputs.
    std::vector<Edge*> add_copy_of(const Graph& other, std::span<Edge* const> inputs);

    Edge* constant(const Tensor& tensor) { return graph_.add_constant(tensor); }
    Edge* integers(const Integers& elements);

    /// A constant of rank zero with the type of `like`.
    Edge* scalar(double number, const Edge* like);

    /// The edge itself if it has that type already.
    Edge* cast(Edge* edge, ElementType type);

    Edge* transpose(Edge* edge, const Integers& permutation);

    /// Takes the sizes literally: a zero is an empty axis.
    Edge* reshape(Edge* edge, Edge* sizes);

    [[nodiscard]] const std::vector<Node*>& added_nodes() const { return added_nodes_; }

private:
    Graph& graph_;
    Node* before_ = nullptr;
    std::string origin_;
    std::vector<Node*> added_nodes_;
};

}  // namespace sardonyx
