// Operators that opsets 1 to 6 spell differently, and that otherwise need no lowering.

#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/lowering/math_idioms.h"
#include "graph/onnx/lowering/shared_attributes.h"
#include "graph/ops/math/unary_functions.h"
#include "graph/ops/tensor/reshaping.h"

namespace sardonyx {
namespace {

/// Before opset 7, the attribute `axis` says where the second operand's axes lie among those of the first.
Outputs broadcasting_binary(const SourceNode& node, Builder& builder) {
    if (node.opset >= 7 || !node.attributes.flag("broadcast") || !node.attributes.has("axis")) {
        return {builder.add(node.op, node.inputs)};
    }
    Edge* right = aligned_with_axis(node.input(1), node.input(0), node.attributes.integer("axis"), builder);
    return {builder.add(node.op, {node.input(0), right})};
}

Outputs subtraction(const SourceNode& node, Builder& builder) {
    return node.opset < 7 ? broadcasting_binary(node, builder)
                          : Outputs{difference(node.input(0), node.input(1), builder)};
}

/// Before opset 7, the slopes run along the channels.
Outputs prelu(const SourceNode& node, Builder& builder) {
    if (node.opset >= 7) {
        return {builder.add(node.op, node.inputs)};
    }
    return {builder.add(node.op, {node.input(0), aligned_with_axis(node.input(1), node.input(0), 1, builder)})};
}

/// Before opset 6, the defaults have fewer digits.
Outputs selu(const SourceNode& node, Builder& builder) {
    const Attributes old{{"alpha", node.attributes.real("alpha", 1.6732F)},
                         {"gamma", node.attributes.real("gamma", 1.0507F)}};
    return {builder.add(node.op, node.inputs, read_unary_function(node.op, node.opset < 6 ? old : node.attributes))};
}

Outputs reshape(const SourceNode& node, Builder& builder) {
    Edge* sizes = node.attribute_or_input("shape", 1, builder);
    ReshapeParameters parameters;
    node.attributes.read("allowzero", parameters.allows_zero);
    return {builder.add(node.op, {node.input(0), sizes}, parameters)};
}

Outputs concat(const SourceNode& node, Builder& builder) {
    const bool has_default_axis = node.opset < 4 && !node.attributes.has("axis");
    return {builder.add(node.op, node.inputs, AlongAxis(has_default_axis ? 1 : node.attributes.integer("axis")))};
}

/// Before opset 6, Tile repeats one axis, and both the count and the axis have the type of the data.
Outputs tile(const SourceNode& node, Builder& builder) {
    if (node.opset >= 6) {
        return {builder.add(node.op, node.inputs)};
    }
    const auto integer_input = [&](size_t index) {
        return builder.reshape(builder.cast(node.input(index), ElementType::kInt64), builder.integers({1}));
    };
    Edge* ones = builder.add("Expand", {builder.integers({1}), rank_vector(node.input(0), builder)});
    Edge* repeats = builder.add("ScatterElements", {ones, integer_input(2), integer_input(1)});
    return {builder.add(node.op, {node.input(0), repeats})};
}

}  // namespace

std::vector<Lowering> old_form_lowerings() {
    std::vector<Lowering> lowerings{
        {"PRelu", prelu},   {"Selu", selu}, {"Reshape", reshape},
        {"Concat", concat}, {"Tile", tile}, {"Sub", subtraction},
    };
    for (const char* op : {"Add", "Mul", "Div", "Pow", "And", "Or", "Xor", "Equal", "Less", "Greater"}) {
        lowerings.push_back({op, broadcasting_binary});
    }
    return lowerings;
}

}  // namespace sardonyx
