// Operators that interpolate. GridSample's kernel blends float32 and float64, so other types are converted around it.

#include <cmath>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/ops/nn/resizing.h"

namespace sardonyx {
namespace {

void require_blendable(ElementType type) {
    require(is_computable(type), "elements of type {} can only be resampled in the mode 'nearest'", type_name(type));
}

ElementType blending_type(ElementType type) {
    require_blendable(type);
    return type == ElementType::kFloat32 || bit_width(type) <= 16 ? ElementType::kFloat32 : ElementType::kFloat64;
}

/// Integers are rounded, and saturate where a cubic overshoots.
Edge* from_blended(Edge* result, ElementType type, Builder& builder) {
    if (!is_float(type)) {
        const bool is_signed = type_name(type).starts_with("int");
        const int value_bits = type == ElementType::kBool ? 1 : static_cast<int>(bit_width(type)) - (is_signed ? 1 : 0);
        const double limit = std::ldexp(1, value_bits);
        result = builder.add("Clip", {builder.add("Round", {result}), builder.scalar(is_signed ? -limit : 0, result),
                                      builder.scalar(limit - 1, result)});
    }
    return builder.cast(result, type);
}

Edge* add_resize(std::vector<Edge*> inputs, const Attributes& attributes, Builder& builder) {
    if (attributes.text("mode", "nearest") != "nearest") {
        require_blendable(inputs[0]->facts.type);
    }
    return builder.add("Resize", std::move(inputs), attributes);
}

/// The first opsets name a mode after the number of axes that it serves.
std::string resampling_mode(const SourceNode& node, std::string_view fallback) {
    const std::string_view mode = node.attributes.text("mode", fallback);
    return std::string(mode == "bilinear" || mode == "bicubic" ? mode.substr(2) : mode);
}

Edge* upsampling_scales(const SourceNode& node, Builder& builder) {
    if (node.opset >= 9) {
        return node.input(1);
    }
    const Attributes& attributes = node.attributes;
    const std::vector<float> scales =
        attributes.has("scales")
            ? attributes.reals("scales")
            : std::vector<float>{1, 1, attributes.real("height_scale"), attributes.real("width_scale")};
    return builder.constant(Tensor::borrow({std::ssize(scales)}, scales).clone());
}

Outputs upsample(const SourceNode& node, Builder& builder) {
    const Attributes attributes{{"mode", resampling_mode(node, "nearest")},
                                {"coordinate_transformation_mode", std::string("asymmetric")},
                                {"nearest_mode", std::string(kLegacyNearestMode)}};
    return {add_resize({node.input(0), nullptr, upsampling_scales(node, builder)}, attributes, builder)};
}

Outputs resize(const SourceNode& node, Builder& builder) {
    if (node.opset < 11) {
        return upsample(node, builder);
    }
    // A plan has to wait for the elements of a region, so one that means nothing is dropped.
    const bool crops = node.attributes.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
    Edge* region = crops ? node.input(1) : nullptr;
    return {
        add_resize({node.input(0), region, node.optional_input(2), node.optional_input(3)}, node.attributes, builder)};
}

/// For elements that no float holds: samples their places, counted from one so that zero stands for the padding.
Edge* sample_by_place(Edge* data, Edge* grid, const Attributes& attributes, Builder& builder) {
    Edge* one = builder.constant(scalar_tensor(ElementType::kInt64, 1));
    Edge* places = builder.add("Range", {one, builder.add("Add", {builder.add("Size", {data}), one}), one});
    Edge* image = builder.reshape(builder.cast(places, ElementType::kFloat64), builder.add("Shape", {data}));
    Edge* picked = builder.add("GridSample", {image, builder.cast(grid, ElementType::kFloat64)}, attributes);
    Edge* padding = builder.constant(Tensor(data->facts.type, {1}));
    Edge* elements = builder.add("Concat", {padding, builder.reshape(data, builder.integers({-1}))}, {{"axis", 0}});
    return builder.add("Gather", {elements, builder.cast(picked, ElementType::kInt64)});
}

Outputs grid_sample(const SourceNode& node, Builder& builder) {
    Attributes attributes = node.pick({"padding_mode", "align_corners"});
    attributes.set("mode", resampling_mode(node, "linear"));
    Edge* data = node.input(0);
    Edge* grid = node.input(1);
    require(is_float(grid->facts.type), "the grid is {}, but must be of a float type", type_name(grid->facts.type));
    const ElementType type = data->facts.type;
    if (attributes.text("mode") == "nearest" && is_integer(type) && bit_width(type) == 64) {
        return {sample_by_place(data, grid, attributes, builder)};
    }
    const ElementType wide = grid->facts.type == ElementType::kFloat64 ? grid->facts.type : blending_type(type);
    Edge* result = builder.add("GridSample", {builder.cast(data, wide), builder.cast(grid, wide)}, attributes);
    return {from_blended(result, type, builder)};
}

/// Opset 16 added the half-pixel shift, and made it the default.
Outputs roi_align(const SourceNode& node, Builder& builder) {
    Attributes attributes = node.attributes;
    if (node.opset < 16 && !attributes.has("coordinate_transformation_mode")) {
        attributes.set("coordinate_transformation_mode", std::string("output_half_pixel"));
    }
    Edge* images = builder.cast(node.input(2), ElementType::kInt64);
    return {builder.add("RoiAlign", {node.input(0), node.input(1), images}, attributes)};
}

}  // namespace

std::vector<Lowering> resampling_lowerings() {
    return {
        {"Resize", resize},          {"Upsample", upsample},
        {"GridSample", grid_sample}, {"GridSample", grid_sample, kContribDomain},
        {"RoiAlign", roi_align},
    };
}

}  // namespace sardonyx
