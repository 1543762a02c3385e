// Operators that ONNX marked as experimental and dropped in opset 10. Early converters wrote them into image models.

#include <algorithm>

#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {
namespace {

Edge* times_number(Edge* data, float factor, Builder& builder) {
    return builder.add("Mul", {data, builder.scalar(factor, data)});
}

Outputs scale_by_attribute(const SourceNode& node, Builder& builder) {
    return {times_number(node.input(0), node.attributes.real("scale", 1), builder)};
}

Outputs affine(const SourceNode& node, Builder& builder) {
    Edge* product = times_number(node.input(0), node.attributes.real("alpha", 1), builder);
    return {builder.add("Add", {product, builder.scalar(node.attributes.real("beta", 0), product)})};
}

Outputs image_scaler(const SourceNode& node, Builder& builder) {
    Edge* product = scale_by_attribute(node, builder).front();
    if (!node.attributes.has("bias")) {
        return {product};
    }
    const std::vector<float>& bias = node.attributes.reals("bias");
    Edge* per_channel = builder.constant(Tensor::borrow({std::ssize(bias), 1, 1}, bias).clone());
    return {builder.add("Add", {product, builder.cast(per_channel, product->facts.type)})};
}

Outputs stretched_curve(const SourceNode& node, Builder& builder) {
    Edge* stretched = times_number(node.input(0), node.attributes.real("beta"), builder);
    Edge* curve = builder.add(node.op == "ScaledTanh" ? "Tanh" : "Softplus", {stretched});
    return {times_number(curve, node.attributes.real("alpha"), builder)};
}

Outputs dynamic_slice(const SourceNode& node, Builder& builder) {
    return {builder.add("Slice", node.inputs)};
}

/// `border` lists the left, top, right and bottom margins. A `scale` gives the height and width instead of the last
/// two.
Outputs crop_border(const SourceNode& node, Builder& builder) {
    const Integers& border = node.attributes.integers("border");
    require(border.size() == 4 && std::ranges::min(border) >= 0, "attribute 'border' must list four margins");
    Edge* axes = builder.integers({2, 3});
    Edge* starts = builder.integers({border[1], border[0]});
    Edge* sizes = builder.add("Gather", {builder.add("Shape", {node.input(0)}), axes});
    Edge* ends = builder.add("Sub", {sizes, builder.integers({border[3], border[2]})});
    if (node.attributes.has("scale")) {
        const Integers& kept = node.attributes.integers("scale");
        require(kept.size() == 2 && std::ranges::min(kept) >= 0, "attribute 'scale' must list a height and a width");
        ends = builder.add("Add", {starts, builder.integers(kept)});
    }
    return {builder.add("Slice", {node.input(0), starts, builder.add("Max", {starts, ends}), axes})};
}

}  // namespace

std::vector<Lowering> experimental_lowerings() {
    return {
        {"Affine", affine},
        {"Crop", crop_border},
        {"DynamicSlice", dynamic_slice},
        {"ImageScaler", image_scaler},
        {"ParametricSoftplus", stretched_curve},
        {"Scale", scale_by_attribute},
        {"ScaledTanh", stretched_curve},
    };
}

}  // namespace sardonyx
