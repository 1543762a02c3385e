// Softmax and the normalisation layers. Their rare forms, float64 among them, are spelled out in simpler operators.

#include "core/fail.h"
#include "graph/onnx/normalizer.h"
#include "graph/ops/axes.h"

namespace sardonyx {
namespace {

constexpr float kDefaultEpsilon = 1e-5F;

/// The rank of a tensor as a vector of one, computed by the graph so that it need not be known yet.
Edge* rank_of(Edge* data, Builder& builder) {
    return builder.add("Shape", {builder.add("Shape", {data})});
}

Edge* axes_from(int64_t first, Edge* data, Builder& builder) {
    if (const std::optional<size_t> rank = data->facts.rank()) {
        return builder.integers(axis_range(normalize_axis(first, *rank), *rank));
    }
    Edge* end = first < 0 ? builder.integers({0}) : rank_of(data, builder);
    return builder.add("Range", {builder.integers({first}), end, builder.integers({1})});
}

Edge* softmax_along(std::string_view op, Edge* data, int64_t axis, Builder& builder) {
    if (data->facts.type != ElementType::kFloat64) {
        return builder.add(op, {data}, {{"axis", axis}});
    }
    Edge* axes = builder.integers({axis});
    Edge* shifted = builder.add("Sub", {data, builder.add("ReduceMax", {data, axes})});
    Edge* powers = builder.add("Exp", {shifted});
    Edge* total = builder.add("ReduceSum", {powers, axes});
    return op == "Softmax" ? builder.add("Div", {powers, total})
                           : builder.add("Sub", {shifted, builder.add("Log", {total})});
}

/// Before opset 13, Softmax covers every axis from `axis` on.
Outputs softmax(const SourceNode& node, Builder& builder) {
    Edge* data = node.input(0);
    const int64_t axis = node.attributes.integer("axis", node.opset < 13 ? 1 : -1);
    if (axis == -1 || (axis >= 0 && data->facts.rank() == static_cast<size_t>(axis) + 1)) {
        return {softmax_along(node.op, data, -1, builder)};
    }
    if (node.opset >= 13) {
        return {softmax_along(node.op, data, axis, builder)};
    }
    Edge* rows = softmax_along(node.op, builder.add("Flatten", {data}, {{"axis", axis}}), -1, builder);
    return {builder.reshape(rows, builder.add("Shape", {data}))};
}

/// Gives a vector with an element for each channel the trailing axes that broadcast it against `data`.
Edge* along_channels(Edge* vector, Edge* data, Builder& builder) {
    if (const std::optional<size_t> rank = data->facts.rank()) {
        return *rank <= 2 ? vector : builder.add("Unsqueeze", {vector, builder.integers(axis_range(1, *rank - 1))});
    }
    Edge* one = builder.integers({1});
    Edge* added_axes = builder.add("Range", {one, builder.add("Sub", {rank_of(data, builder), one}), one});
    return builder.add("Unsqueeze", {vector, added_axes});
}

Outputs batch_normalization(const SourceNode& node, Builder& builder) {
    if (node.attributes.flag("training_mode") || node.wants(1) || node.wants(2)) {
        fail(ErrorCode::kNotImplemented, "BatchNormalization in training mode is not supported");
    }
    const ElementType type = node.input(0)->facts.type;
    const ElementType working_type = type == ElementType::kFloat64 ? type : ElementType::kFloat32;
    const auto input = [&](size_t index) { return builder.cast(node.input(index), working_type); };

    Edge* data = input(0);
    Edge* variance =
        builder.add("Add", {input(4), builder.scalar(node.attributes.real("epsilon", kDefaultEpsilon), data)});
    Edge* gain = builder.add("Div", {input(1), builder.add("Sqrt", {variance})});
    Edge* shift = builder.add("Sub", {input(2), builder.add("Mul", {input(3), gain})});
    if (node.attributes.flag("spatial", true)) {
        gain = along_channels(gain, data, builder);
        shift = along_channels(shift, data, builder);
    }
    return {builder.cast(builder.add("Add", {builder.add("Mul", {data, gain}), shift}), type)};
}

Outputs spell_out_normalization(const SourceNode& node, Builder& builder) {
    const ElementType type = node.input(0)->facts.type;
    Edge* data = type == ElementType::kFloat64 ? node.input(0) : builder.cast(node.input(0), ElementType::kFloat32);
    Edge* axes = axes_from(node.attributes.integer("axis", -1), data, builder);
    Edge* mean = nullptr;
    if (node.op == "LayerNormalization") {
        mean = builder.add("ReduceMean", {data, axes});
        data = builder.add("Sub", {data, mean});
    }
    Edge* variance = builder.add("ReduceMean", {builder.add("Mul", {data, data}), axes});
    Edge* epsilon = builder.scalar(node.attributes.real("epsilon", kDefaultEpsilon), data);
    Edge* deviation = builder.add("Sqrt", {builder.add("Add", {variance, epsilon})});

    Edge* scale = node.input(1);
    Edge* result = builder.add("Mul", {builder.cast(builder.add("Div", {data, deviation}), scale->facts.type), scale});
    if (Edge* bias = node.optional_input(2)) {
        result = builder.add("Add", {result, bias});
    }
    const ElementType stash_type = element_type_from_number(node.attributes.integer("stash_type", 1));
    return {result, mean != nullptr && node.wants(1) ? builder.cast(mean, stash_type) : nullptr,
            node.wants(2) ? builder.cast(builder.add("Reciprocal", {deviation}), stash_type) : nullptr};
}

Outputs layer_normalization(const SourceNode& node, Builder& builder) {
    const ElementType type = node.input(0)->facts.type;
    if (type == ElementType::kFloat64 || type != node.input(1)->facts.type || node.wants(1) || node.wants(2)) {
        return spell_out_normalization(node, builder);
    }
    const Attributes attributes{{"axis", node.attributes.integer("axis", -1)},
                                {"epsilon", node.attributes.real("epsilon", kDefaultEpsilon)}};
    return {builder.add(node.op, node.inputs, attributes)};
}

}  // namespace

std::vector<Normalizer> layer_normalizers() {
    return {
        {"Softmax", softmax},
        {"LogSoftmax", softmax},
        {"BatchNormalization", batch_normalization},
        {"LayerNormalization", layer_normalization},
        {"RMSNormalization", layer_normalization},
        {"Attention", normalize_attention},
    };
}

}  // namespace sardonyx
