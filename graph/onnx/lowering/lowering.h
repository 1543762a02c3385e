#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "graph/builder.h"
#include "graph/onnx/format/attributes.h"
#include "graph/ops/axes.h"

// Lowering turns a node of any opset into the one form that the rest of the engine knows, and its
// attributes into parameters. An operator without attributes, whose definition matches the file's, needs no lowering.

namespace sardonyx {

inline constexpr std::string_view kDefaultDomain = "ai.onnx";
inline constexpr std::string_view kMlDomain = "ai.onnx.ml";
inline constexpr std::string_view kContribDomain = "com.microsoft";

struct Subgraph {
    std::shared_ptr<Graph> graph;
    std::vector<Edge*> captures;                   ///< The outer edges that its last inputs stand for.
    std::vector<Integers> declared_output_shapes;  ///< With zero for a free size.
};

/// A node as the file has it.
struct SourceNode {
    std::string_view op;
    std::string_view domain = kDefaultDomain;
    int64_t opset = 0;
    Attributes attributes;
    std::vector<Edge*> inputs;
    std::vector<bool> wanted_outputs;

    /// Subgraphs are not among the `attributes`.
    std::vector<std::string_view> subgraph_names;

    /// Reads the subgraph in the named attribute, given what is known of its inputs.
    std::function<Subgraph(std::string_view, const std::vector<Facts>&)> import_subgraph;

    /// Throws if the input is omitted.
    [[nodiscard]] Edge* input(size_t index) const;
    [[nodiscard]] Edge* optional_input(size_t index) const { return index < inputs.size() ? inputs[index] : nullptr; }
    [[nodiscard]] bool wants(size_t output) const { return output < wanted_outputs.size() && wanted_outputs[output]; }

    /// A list of integers that old opsets give as an attribute and new ones as an input. Null if it is neither.
    Edge* attribute_or_input(std::string_view name, size_t index, Builder& builder) const;

    /// The attribute `axis`, or else the default of the engine's operator of the same name.
    [[nodiscard]] AlongAxis axis() const;

    /// Those of the named attributes that the node has.
    [[nodiscard]] Attributes pick(std::initializer_list<std::string_view> names) const;
};

/// The edges of a node's outputs. Optional outputs that are not computed are null, or left off.
using Outputs = std::vector<Edge*>;

struct Lowering {
    std::string_view op;
    Outputs (*lower)(const SourceNode&, Builder&);
    std::string_view domain = kDefaultDomain;
};

/// The engine's operator of the same name, on the same inputs.
Outputs lower_as_is(const SourceNode& node, Parameters parameters, Builder& builder);

/// The lowering of an operator that only needs its attributes read into parameters.
template <auto kRead>
Outputs with_parameters(const SourceNode& node, Builder& builder) {
    return lower_as_is(node, kRead(node), builder);
}

/// The same for an operator whose only attribute is `axis`.
Outputs along_axis(const SourceNode& node, Builder& builder);

Outputs lower_attention(const SourceNode& node, Builder& builder);
Outputs lower_einsum(const SourceNode& node, Builder& builder);

bool can_lower(std::string_view domain, std::string_view op);
Outputs lower(const SourceNode& node, Builder& builder);

}  // namespace sardonyx
