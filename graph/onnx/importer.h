#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"
#include "graph/onnx/external_data.h"
#include "graph/onnx/node_order.h"
#include "graph/onnx/operator_support.h"

namespace sardonyx {

/// What the names in one graph, or in one call of a function, stand for.
class Scope {
public:
    explicit Scope(const ProtoOpsets& opsets, Attributes call_attributes = {})
        : opset_(opset_version(opsets, "")), call_attributes_(std::move(call_attributes)) {}

    /// A null edge stands for an argument that the caller of a function left out.
    void define(const std::string& name, Edge* edge);

    /// Records an optional output that is not computed. Reading it is an error.
    void withhold(const std::string& name, std::string description);

    [[nodiscard]] bool defines(const std::string& name) const { return edges_.contains(name); }

    /// Null for the empty name of an omitted input.
    [[nodiscard]] Edge* find(const std::string& name) const;

    [[nodiscard]] int64_t opset() const { return opset_; }
    [[nodiscard]] const Attributes& call_attributes() const { return call_attributes_; }

private:
    int64_t opset_;
    Attributes call_attributes_;
    std::unordered_map<std::string, Edge*> edges_;
    std::unordered_map<std::string, std::string> withheld_;
};

/// Adds a file's nodes to a graph: in running order, normalised, and with functions inlined.
class Importer {
public:
    Importer(Graph& graph, const LocalFunctions& functions, ExternalData& external_data)
        : graph_(graph), functions_(functions), external_data_(external_data) {}

    void import_nodes(const ProtoNodes& nodes, Scope& scope);

private:
    void import_node(const proto::Node& node, Scope& scope);
    std::vector<Edge*> inline_call(const proto::Function& function, const std::vector<Edge*>& arguments,
                                   Attributes attributes);
    Attributes import_attributes(const proto::Node& node, const Scope& scope);
    Attribute import_attribute(const proto::Attribute& attribute);

    Graph& graph_;
    const LocalFunctions& functions_;
    ExternalData& external_data_;
    std::vector<const proto::Function*> call_stack_;
    int64_t inlined_nodes_ = 0;
};

}  // namespace sardonyx
