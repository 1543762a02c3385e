// Poolings and convolutions. The rarer ones are spelled out in others.

#include <cmath>

#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/lowering/shared_attributes.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/nn/windows.h"
#include "graph/ops/products/conv.h"
#include "graph/ops/tensor/shapes.h"

namespace sardonyx {
namespace {

/// A pooling has no weights that could tell the size of its window.
WindowParameters read_pooling_window(const SourceNode& node) {
    require(node.attributes.has("kernel_shape"), "attribute 'kernel_shape' is missing");
    return read_window(node.attributes);
}

PoolParameters read_pool(const SourceNode& node) {
    PoolParameters pool{read_pooling_window(node)};
    node.attributes.read("count_include_pad", pool.counts_padding);
    node.attributes.read("storage_order", pool.column_major);
    return pool;
}

Outputs max_pool(const SourceNode& node, Builder& builder) {
    const ElementType type = node.input(0)->facts.type;
    require(is_float(type) || type == ElementType::kInt8 || type == ElementType::kUInt8,
            "MaxPool does not take elements of type {}", type_name(type));
    if (node.wants(1)) {
        return builder.add_node("MaxPoolWithIndices", {node.input(0)}, read_pool(node), 2).outputs();
    }
    return {builder.add("MaxPool", {node.input(0)}, read_pool(node))};
}

Edge* sum_over_image(Edge* data, Builder& builder) {
    Edge* rank = builder.add("Shape", {builder.add("Shape", {data})});
    Edge* axes = builder.add("Range", {builder.integers({2}), rank, builder.integers({1})});
    return builder.add("ReduceSum", {data, axes}, ReduceParameters{.empty_means_none = true});
}

Outputs lp_pool(const SourceNode& node, Builder& builder) {
    const double order =
        node.opset < 2 ? node.attributes.real("p", 2) : static_cast<double>(node.attributes.integer("p", 2));
    require(order > 0, "attribute 'p' cannot be {}", order);
    const ElementType type = node.input(0)->facts.type;
    require(is_float(type), "{} does not take elements of type {}", node.op, type_name(type));

    Edge* data = type == ElementType::kFloat64 ? node.input(0) : builder.cast(node.input(0), ElementType::kFloat32);
    Edge* powers = order == 2 ? builder.add("Mul", {data, data})
                              : builder.add("Pow", {builder.add("Abs", {data}), builder.scalar(order, data)});
    Edge* sums =
        node.op == "LpPool" ? builder.add("SumPool", {powers}, read_pool(node)) : sum_over_image(powers, builder);
    Edge* norms =
        order == 2 ? builder.add("Sqrt", {sums}) : builder.add("Pow", {sums, builder.scalar(1 / order, data)});
    return {builder.cast(norms, type)};
}

Outputs convolution(const SourceNode& node, Builder& builder) {
    return {builder.add(node.op, node.inputs, read_conv(node.attributes))};
}

/// Once the taps of each window lie in a row of their own, what is left is a plain convolution.
Outputs deform_conv(const SourceNode& node, Builder& builder) {
    Edge* weights = node.input(1);
    Edge* offsets = node.input(2);
    const auto leading_sizes = [&](Edge* edge) { return builder.add("Shape", {edge}, ShapeParameters{.end = 2}); };
    const auto spatial_sizes = [&](Edge* edge) { return builder.add("Shape", {edge}, ShapeParameters{.start = 2}); };
    const auto joined = [&](std::vector<Edge*> parts) { return builder.add("Concat", std::move(parts), AlongAxis(0)); };

    DeformedWindowsParameters deformed{read_window(node.attributes)};
    node.attributes.read("offset_group", deformed.offset_groups);
    Edge* kernel = spatial_sizes(weights);
    Edge* windows = builder.add("DeformedWindows", {node.input(0), kernel, offsets, node.optional_input(4)}, deformed);
    Edge* taps = builder.add("ReduceProd", {kernel});
    Edge* filters = builder.reshape(weights, joined({leading_sizes(weights), builder.integers({1}), taps}));
    Edge* result = builder.add("Conv", {windows, filters, node.optional_input(3)}, read_conv(node.pick({"group"})));
    return {builder.reshape(result, joined({leading_sizes(result), spatial_sizes(offsets)}))};
}

Outputs col2im(const SourceNode& node, Builder& builder) {
    const bool has_strings = node.input(0)->facts.type == ElementType::kString;
    return {builder.add(has_strings ? "StringCol2Im" : "Col2Im", node.inputs, read_window(node.attributes))};
}

}  // namespace

std::vector<Lowering> window_lowerings() {
    return {
        {"MaxPool", max_pool},
        {"AveragePool", with_parameters<read_pool>},
        {"MaxUnpool", with_parameters<read_pooling_window>},
        {"LpPool", lp_pool},
        {"GlobalLpPool", lp_pool},
        {"DeformConv", deform_conv},
        {"Col2Im", col2im},
        {"Conv", convolution},
        {"ConvTranspose", convolution},
    };
}

}  // namespace sardonyx
