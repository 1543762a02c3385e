// Softmax and the normalisation layers. Their rare forms, float64 among them, are spelled out in simpler operators.

#include <limits>

#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/lowering/math_idioms.h"
#include "graph/ops/axes.h"
#include "graph/ops/nn/normalizations.h"

namespace sardonyx {
namespace {

Edge* axes_from(int64_t first, Edge* data, Builder& builder) {
    if (const std::optional<size_t> rank = data->facts.rank()) {
        return builder.integers(axis_range(normalize_axis(first, *rank), *rank));
    }
    Edge* end = first < 0 ? builder.integers({0}) : rank_vector(data, builder);
    return builder.add("Range", {builder.integers({first}), end, builder.integers({1})});
}

/// Before opset 13, Softmax and its kin cover every axis from `axis` on.
Outputs softmax(const SourceNode& node, Builder& builder) {
    Edge* data = node.input(0);
    const int64_t axis = node.attributes.integer("axis", node.opset < 13 ? 1 : -1);
    if (axis == -1 || (axis >= 0 && data->facts.rank() == static_cast<size_t>(axis) + 1)) {
        return {softmax_along_axis(node.op, data, -1, builder)};
    }
    if (node.opset >= 13) {
        return {softmax_along_axis(node.op, data, axis, builder)};
    }
    Edge* rows = softmax_along_axis(node.op, builder.add("Flatten", {data}, AlongAxis(axis)), -1, builder);
    return {builder.reshape(rows, builder.add("Shape", {data}))};
}

struct Moments {
    Edge* mean;
    Edge* variance;
};

/// The axes stay, with size one.
Moments moments_over(Edge* axes, Edge* data, Builder& builder) {
    Edge* mean = builder.add("ReduceMean", {data, axes});
    Edge* centered = builder.add("Sub", {data, mean});
    return {mean, builder.add("ReduceMean", {builder.add("Mul", {centered, centered}), axes})};
}

/// The moments of this batch, in the shape of the stored ones.
Moments batch_moments(Edge* data, const SourceNode& node, Builder& builder) {
    Edge* axes = builder.integers({0});
    if (node.attributes.flag("spatial", true)) {
        Edge* spatial =
            builder.add("Range", {builder.integers({2}), rank_vector(data, builder), builder.integers({1})});
        axes = builder.add("Concat", {axes, spatial}, AlongAxis(0));
    }
    const Moments moments = moments_over(axes, data, builder);
    Edge* sizes = builder.add("Shape", {node.input(3)});
    return {builder.reshape(moments.mean, sizes), builder.reshape(moments.variance, sizes)};
}

/// Before opset 14, a node trains if it has outputs for the statistics, unless `is_test` forbids that.
bool is_training(const SourceNode& node) {
    if (node.opset >= 14) {
        return node.attributes.flag("training_mode");
    }
    return !node.attributes.flag("is_test") && (node.wants(1) || node.wants(2) || node.wants(3) || node.wants(4));
}

Outputs batch_normalization(const SourceNode& node, Builder& builder) {
    const ElementType type = node.input(0)->facts.type;
    const ElementType working_type = type == ElementType::kFloat64 ? type : ElementType::kFloat32;
    const auto input = [&](size_t index) { return builder.cast(node.input(index), working_type); };

    Edge* data = input(0);
    const Moments stored{input(3), input(4)};
    const Moments used = is_training(node) ? batch_moments(data, node, builder) : stored;
    Edge* variance =
        builder.add("Add", {used.variance, builder.scalar(node.attributes.real("epsilon", kDefaultEpsilon), data)});
    Edge* gain = builder.add("Div", {input(1), builder.add("Sqrt", {variance})});
    Edge* shift = builder.add("Sub", {input(2), builder.add("Mul", {used.mean, gain})});
    if (node.attributes.flag("spatial", true)) {
        gain = aligned_with_axis(gain, data, 1, builder);
        shift = aligned_with_axis(shift, data, 1, builder);
    }
    Edge* result = builder.cast(builder.add("Add", {builder.add("Mul", {data, gain}), shift}), type);
    if (!is_training(node)) {
        return {result};
    }

    const double momentum = node.attributes.real("momentum", 0.9F);
    const auto running = [&](Edge* before, Edge* now) {
        return builder.add("Add", {builder.add("Mul", {before, builder.scalar(momentum, data)}),
                                   builder.add("Mul", {now, builder.scalar(1 - momentum, data)})});
    };
    Outputs outputs{result};
    for (Edge* statistic :
         {running(stored.mean, used.mean), running(stored.variance, used.variance), used.mean, used.variance}) {
        outputs.push_back(builder.cast(statistic, node.input(3)->facts.type));
    }
    return outputs;
}

/// Before opset 21, the scale and the bias of a GroupNormalization have an element for each group.
Outputs group_normalization(const SourceNode& node, Builder& builder) {
    GroupNormalizationParameters norm;
    node.attributes.read("epsilon", norm.epsilon);
    if (node.op == "GroupNormalization") {
        norm.groups = node.attributes.integer("num_groups");
        norm.per_group = node.opset < 21;
    }
    return {builder.add("GroupNormalization", node.inputs, norm)};
}

LrnParameters read_lrn(const SourceNode& node) {
    LrnParameters norm{.size = node.attributes.integer("size")};
    node.attributes.read("alpha", norm.alpha);
    node.attributes.read("beta", norm.beta);
    node.attributes.read("bias", norm.bias);
    return norm;
}

Outputs lp_normalization(const SourceNode& node, Builder& builder) {
    const int64_t order = node.attributes.integer("p", 2);
    require(order == 1 || order == 2, "attribute 'p' must be 1 or 2, not {}", order);
    Edge* data = widened_to_float32(node.input(0), builder);
    Edge* terms = order == 1 ? builder.add("Abs", {data}) : builder.add("Mul", {data, data});
    Edge* total = builder.add("ReduceSum", {terms, builder.integers({node.attributes.integer("axis", -1)})});
    Edge* norm = order == 1 ? total : builder.add("Sqrt", {total});

    // Where the norm is zero, so is the result.
    Edge* is_zero = builder.add("Equal", {norm, builder.scalar(0, norm)});
    Edge* divisor =
        builder.add("Where", {is_zero, builder.scalar(std::numeric_limits<double>::infinity(), norm), norm});
    return {builder.cast(builder.add("Div", {data, divisor}), node.input(0)->facts.type)};
}

/// The experimental form before opset 9 has flags in place of the axes.
Outputs mean_variance_normalization(const SourceNode& node, Builder& builder) {
    const Attributes& attributes = node.attributes;
    Edge* data = widened_to_float32(node.input(0), builder);
    const Integers usual_axes = attributes.flag("across_channels") ? Integers{0, 1, 2, 3} : Integers{0, 2, 3};
    Edge* axes = builder.integers(attributes.has("axes") ? attributes.integers("axes") : usual_axes);
    const Moments moments = moments_over(axes, data, builder);
    Edge* result = builder.add("Sub", {data, moments.mean});
    if (attributes.flag("normalize_variance", true)) {
        Edge* epsilon = builder.scalar(attributes.real("epsilon", 1e-9F), data);
        result = builder.add("Div", {result, builder.add("Add", {builder.add("Sqrt", {moments.variance}), epsilon})});
    }
    return {builder.cast(result, node.input(0)->facts.type)};
}

Outputs spell_out_normalization(const SourceNode& node, const NormalizationParameters& norm, Builder& builder) {
    const ElementType type = node.input(0)->facts.type;
    Edge* data = type == ElementType::kFloat64 ? node.input(0) : builder.cast(node.input(0), ElementType::kFloat32);
    Edge* axes = axes_from(norm.axis, data, builder);
    Edge* mean = nullptr;
    if (node.op == "LayerNormalization") {
        mean = builder.add("ReduceMean", {data, axes});
        data = builder.add("Sub", {data, mean});
    }
    Edge* variance = builder.add("ReduceMean", {builder.add("Mul", {data, data}), axes});
    Edge* epsilon = builder.scalar(norm.epsilon, data);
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
    NormalizationParameters norm;
    node.attributes.read("axis", norm.axis);
    node.attributes.read("epsilon", norm.epsilon);
    const ElementType type = node.input(0)->facts.type;
    if (type == ElementType::kFloat64 || type != node.input(1)->facts.type || node.wants(1) || node.wants(2)) {
        return spell_out_normalization(node, norm, builder);
    }
    return {builder.add(node.op, node.inputs, norm)};
}

}  // namespace

std::vector<Lowering> layer_lowerings() {
    return {
        {"Softmax", softmax},
        {"LogSoftmax", softmax},
        {"Hardmax", softmax},
        {"BatchNormalization", batch_normalization},
        {"InstanceNormalization", group_normalization},
        {"LRN", with_parameters<read_lrn>},
        {"GroupNormalization", group_normalization},
        {"LpNormalization", lp_normalization},
        {"MeanVarianceNormalization", mean_variance_normalization},
        {"LayerNormalization", layer_normalization},
        {"RMSNormalization", layer_normalization},
        {"Attention", lower_attention},
    };
}

}  // namespace sardonyx
