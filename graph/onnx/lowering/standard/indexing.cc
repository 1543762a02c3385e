// Operators that pick or mark elements by position.

#include "graph/ops/tensor/indexing.h"
#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/ops/math/ordering.h"
#include "graph/ops/tensor/assembling.h"

namespace sardonyx {
namespace {

Outputs top_k(const SourceNode& node, Builder& builder) {
    Edge* count = node.opset < 10 ? builder.integers({node.attributes.integer("k")}) : node.input(1);
    TopKParameters top;
    node.attributes.read("axis", top.axis);
    node.attributes.read("largest", top.largest);
    return builder.add_node(node.op, {node.input(0), count}, top, 2).outputs();
}

GatherNdParameters read_gather_nd(const SourceNode& node) {
    GatherNdParameters gather;
    node.attributes.read("batch_dims", gather.batch_axes);
    return gather;
}

Outputs scatter(const SourceNode& node, Builder& builder) {
    ScatterParameters parameters;
    node.attributes.read("axis", parameters.axis);
    node.attributes.read("reduction", parameters.reduction);
    return {builder.add(node.op == "Scatter" ? "ScatterElements" : node.op, node.inputs, parameters)};
}

TensorScatterParameters read_tensor_scatter(const SourceNode& node) {
    TensorScatterParameters parameters;
    node.attributes.read("axis", parameters.axis);
    node.attributes.read("mode", parameters.mode);
    return parameters;
}

ReverseSequenceParameters read_reverse_sequence(const SourceNode& node) {
    const int64_t batch_axis = node.attributes.integer("batch_axis", 1);
    const int64_t time_axis = node.attributes.integer("time_axis", 0);
    require((batch_axis == 0 && time_axis == 1) || (batch_axis == 1 && time_axis == 0),
            "the batch and time axes must be the first two, not {} and {}", batch_axis, time_axis);
    return {.time_first = time_axis == 0};
}

Outputs one_hot(const SourceNode& node, Builder& builder) {
    Edge* indices = builder.cast(node.input(0), ElementType::kInt64);
    Edge* depth = builder.cast(node.input(1), ElementType::kInt64);
    return {builder.add(node.op, {indices, depth, node.input(2)}, node.axis())};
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
    return {builder.add("Trilu", {builder.add("Trilu", {ones, diagonal}), diagonal}, TriluParameters{.upper = false})};
}

/// Without an axis, these operators work on all elements in a row.
Edge* flattened_without_axis(const SourceNode& node, Builder& builder) {
    return node.attributes.has("axis") ? node.input(0) : builder.reshape(node.input(0), builder.integers({-1}));
}

Outputs compress(const SourceNode& node, Builder& builder) {
    Edge* condition = node.input(1);
    Edge* coordinates = builder.add("NonZero", {condition, builder.add("CountTrue", {condition})});
    Edge* positions = builder.add("Squeeze", {coordinates, builder.integers({0})});
    const AlongAxis along(node.attributes.integer("axis", 0));
    return {builder.add("Gather", {flattened_without_axis(node, builder), positions}, along)};
}

Outputs unique(const SourceNode& node, Builder& builder) {
    Edge* data = flattened_without_axis(node, builder);
    DistinctSlicesParameters slices;
    node.attributes.read("axis", slices.axis);
    node.attributes.read("sorted", slices.sorted);
    Outputs outputs = builder.add_node("DistinctSlices", {data}, slices, 3).outputs();
    outputs.insert(outputs.begin(), builder.add("Gather", {data, outputs.front()}, AlongAxis(slices.axis)));
    return outputs;
}

}  // namespace

std::vector<Lowering> indexing_lowerings() {
    return {
        {"TopK", top_k},
        {"Gather", along_axis},
        {"GatherElements", along_axis},
        {"GatherND", with_parameters<read_gather_nd>},
        {"Scatter", scatter},
        {"ScatterElements", scatter},
        {"ScatterND", scatter},
        {"TensorScatter", with_parameters<read_tensor_scatter>},
        {"ReverseSequence", with_parameters<read_reverse_sequence>},
        {"OneHot", one_hot},
        {"EyeLike", eye_like},
        {"Compress", compress},
        {"Unique", unique},
    };
}

}  // namespace sardonyx
