// Operators that pick or mark elements by position.

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/ops/math/ordering.h"

namespace sardonyx {
namespace {

Outputs top_k(const SourceNode& node, Builder& builder) {
    Edge* count = node.opset < 10 ? builder.integers({node.attributes.integer("k")}) : node.input(1);
    TopKParameters top;
    node.attributes.read("axis", top.axis);
    node.attributes.read("largest", top.largest);
    return builder.add_node(node.op, {node.input(0), count}, top, 2).outputs();
}

Outputs scatter(const SourceNode& node, Builder& builder) {
    return {builder.add("ScatterElements", node.inputs, node.pick({"axis"}))};
}

Outputs one_hot(const SourceNode& node, Builder& builder) {
    Edge* indices = builder.cast(node.input(0), ElementType::kInt64);
    Edge* depth = builder.cast(node.input(1), ElementType::kInt64);
    return {builder.add(node.op, {indices, depth, node.input(2)}, node.pick({"axis"}))};
}

/// A diagonal is what the upper and the lower triangle share.
Outputs eye_like(const SourceNode& node, Builder& builder) {
    const Facts& example = node.input(0)->facts;
    require(example.rank().value_or(2) == 2, "the input must be a matrix, not {}", to_string(example));
    const ElementType type =
        element_type_from_number(node.attributes.integer("dtype", static_cast<int64_t>(example.type)));
    Edge* ones =
        builder.add("Expand", {builder.constant(scalar_tensor(type, 1)), builder.add("Shape", {node.input(0)})});
    Edge* diagonal = builder.integers({node.attributes.integer("k", 0)});
    return {builder.add("Trilu", {builder.add("Trilu", {ones, diagonal}), diagonal}, {{"upper", 0}})};
}

/// Without an axis, these operators work on all elements in a row.
Edge* flattened_without_axis(const SourceNode& node, Builder& builder) {
    return node.attributes.has("axis") ? node.input(0) : builder.reshape(node.input(0), builder.integers({-1}));
}

Outputs compress(const SourceNode& node, Builder& builder) {
    Edge* condition = node.input(1);
    Edge* coordinates = builder.add("NonZero", {condition, builder.add("CountTrue", {condition})});
    Edge* positions = builder.add("Squeeze", {coordinates, builder.integers({0})});
    return {builder.add("Gather", {flattened_without_axis(node, builder), positions}, node.pick({"axis"}))};
}

Outputs unique(const SourceNode& node, Builder& builder) {
    Edge* data = flattened_without_axis(node, builder);
    Outputs outputs = builder.add_node("DistinctSlices", {data}, node.pick({"axis", "sorted"}), 3).outputs();
    outputs.insert(outputs.begin(), builder.add("Gather", {data, outputs.front()}, node.pick({"axis"})));
    return outputs;
}

}  // namespace

std::vector<Lowering> indexing_lowerings() {
    return {
        {"TopK", top_k},       {"Scatter", scatter},   {"OneHot", one_hot},
        {"EyeLike", eye_like}, {"Compress", compress}, {"Unique", unique},
    };
}

}  // namespace sardonyx
