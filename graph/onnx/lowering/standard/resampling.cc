// Operators that interpolate. GridSample blends floats of the grid's type, so other types are converted around it.

#include <cmath>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/ops/nn/image_sampling.h"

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

Edge* add_resize(std::vector<Edge*> inputs, const ResizeParameters& parameters, Builder& builder) {
    if (parameters.method.interpolation != Interpolation::kNearest) {
        require_blendable(inputs[0]->facts.type);
    }
    return builder.add("Resize", std::move(inputs), parameters);
}

/// The first opsets name a mode after the number of axes that it serves.
void read_old_or_new_mode(const SourceNode& node, Interpolation& interpolation) {
    if (const std::string_view mode = node.attributes.text("mode", ""); mode == "bilinear" || mode == "bicubic") {
        interpolation = mode == "bilinear" ? Interpolation::kLinear : Interpolation::kCubic;
    } else {
        node.attributes.read("mode", interpolation);
    }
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
    ResizeParameters parameters{.method = {.rounding = NearestRounding::kUpIfShrinking},
                                .mapping = CoordinateMapping::kAsymmetric};
    read_old_or_new_mode(node, parameters.method.interpolation);
    return {add_resize({node.input(0), nullptr, upsampling_scales(node, builder)}, parameters, builder)};
}

ResizeParameters read_resize(const SourceNode& node) {
    ResizeParameters parameters;
    node.attributes.read("mode", parameters.method.interpolation);
    node.attributes.read("nearest_mode", parameters.method.rounding);
    node.attributes.read("cubic_coeff_a", parameters.method.cubic_slope);
    node.attributes.read("antialias", parameters.method.antialias);
    node.attributes.read("exclude_outside", parameters.method.exclude_outside);
    node.attributes.read("coordinate_transformation_mode", parameters.mapping);
    node.attributes.read("keep_aspect_ratio_policy", parameters.aspect);
    node.attributes.read("axes", parameters.axes);
    node.attributes.read("extrapolation_value", parameters.extrapolation);
    return parameters;
}

Outputs resize(const SourceNode& node, Builder& builder) {
    if (node.opset < 11) {
        return upsample(node, builder);
    }
    const ResizeParameters parameters = read_resize(node);
    // A plan has to wait for the elements of a region, so one that means nothing is dropped.
    Edge* region = parameters.mapping == CoordinateMapping::kCrop ? node.input(1) : nullptr;
    return {add_resize({node.input(0), region, node.optional_input(2), node.optional_input(3)}, parameters, builder)};
}

/// For elements that no float holds: samples their places, counted from one so that zero stands for the padding.
Edge* sample_by_place(Edge* data, Edge* grid, const SamplingMethod& method, Builder& builder) {
    Edge* one = builder.constant(scalar_tensor(ElementType::kInt64, 1));
    Edge* places = builder.add("Range", {one, builder.add("Add", {builder.add("Size", {data}), one}), one});
    Edge* image = builder.reshape(builder.cast(places, ElementType::kFloat64), builder.add("Shape", {data}));
    Edge* picked = builder.add("GridSample", {image, builder.cast(grid, ElementType::kFloat64)}, method);
    Edge* padding = builder.constant(Tensor(data->facts.type, {1}));
    Edge* elements = builder.add("Concat", {padding, builder.reshape(data, builder.integers({-1}))}, AlongAxis(0));
    return builder.add("Gather", {elements, builder.cast(picked, ElementType::kInt64)});
}

Outputs grid_sample(const SourceNode& node, Builder& builder) {
    SamplingMethod method;
    read_old_or_new_mode(node, method.interpolation);
    node.attributes.read("padding_mode", method.surroundings);
    node.attributes.read("align_corners", method.align_corners);
    Edge* data = node.input(0);
    Edge* grid = node.input(1);
    require(is_float(grid->facts.type), "the grid is {}, but must be of a float type", type_name(grid->facts.type));
    const ElementType type = data->facts.type;
    if (method.interpolation == Interpolation::kNearest && is_integer(type) && bit_width(type) == 64) {
        return {sample_by_place(data, grid, method, builder)};
    }
    const bool keeps_grid = grid->facts.type == type || grid->facts.type == ElementType::kFloat64;
    const ElementType wide = keeps_grid ? grid->facts.type : blending_type(type);
    Edge* result = builder.add("GridSample", {builder.cast(data, wide), builder.cast(grid, wide)}, method);
    return {from_blended(result, type, builder)};
}

/// Opset 16 added the half-pixel shift, and made it the default.
Outputs roi_align(const SourceNode& node, Builder& builder) {
    RoiParameters roi;
    if (node.opset < 16) {
        roi.coordinates = RoiCoordinates::kOutputHalfPixel;
    }
    node.attributes.read("output_height", roi.height);
    node.attributes.read("output_width", roi.width);
    node.attributes.read("spatial_scale", roi.scale);
    node.attributes.read("sampling_ratio", roi.sampling_ratio);
    node.attributes.read("coordinate_transformation_mode", roi.coordinates);
    node.attributes.read("mode", roi.pooling);

    Edge* images = builder.cast(node.input(2), ElementType::kInt64);
    return {builder.add("RoiAlign", {node.input(0), node.input(1), images}, roi)};
}

RoiParameters read_max_roi_pool(const SourceNode& node) {
    const Integers& pooled = node.attributes.integers("pooled_shape");
    require(pooled.size() == 2, "attribute 'pooled_shape' has {} values, but needs 2", pooled.size());
    RoiParameters roi{.height = pooled[0], .width = pooled[1]};
    node.attributes.read("spatial_scale", roi.scale);
    return roi;
}

AffineGridParameters read_affine_grid(const SourceNode& node) {
    AffineGridParameters grid;
    node.attributes.read("align_corners", grid.align_corners);
    return grid;
}

BoxSuppressionParameters read_box_suppression(const SourceNode& node) {
    const int64_t format = node.attributes.integer("center_point_box", 0);
    require(format == 0 || format == 1, "attribute 'center_point_box' cannot be {}", format);
    return {.centered = format == 1};
}

}  // namespace

std::vector<Lowering> resampling_lowerings() {
    return {
        {"Resize", resize},
        {"Upsample", upsample},
        {"GridSample", grid_sample},
        {"GridSample", grid_sample, kContribDomain},
        {"RoiAlign", roi_align},
        {"MaxRoiPool", with_parameters<read_max_roi_pool>},
        {"AffineGrid", with_parameters<read_affine_grid>},
        {"NonMaxSuppression", with_parameters<read_box_suppression>},
    };
}

}  // namespace sardonyx
