// Operators that read an image between its pixels or within boxes.

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/nn/resizing.h"
#include "kernels/cpu/pool/region_pooling.h"
#include "kernels/cpu/reduce/box_suppression.h"
#include "kernels/cpu/resample/point_sampling.h"
#include "kernels/cpu/resample/resize.h"
#include "providers/cpu/attribute_choices.h"
#include "providers/cpu/bindings.h"

namespace sardonyx::cpu {
namespace {

Routine prepare_resize(const Signature& signature) {
    const Attributes& attributes = signature.node.attributes;
    const bool extrapolates = attributes.text("coordinate_transformation_mode", "") == "tf_crop_and_resize";
    const ElementType type = signature.output.type;
    const Tensor outside =
        is_computable(type) ? scalar_tensor(type, attributes.real("extrapolation_value", 0)) : Tensor(type, {});
    const auto resize =
        std::make_shared<const Resize>(signature.inputs[0], signature.output, resolve_resize(signature.call()),
                                       resize_method(attributes), extrapolates, signature.threads);
    const auto execute = [resize, outside](const Operands& operands) {
        resize->run(operands.input(0), outside.data(), operands.output, operands.scratch, operands.pool);
    };
    return {execute, resize->scratch_size()};
}

Kernel bind_resize(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kAnyStrides}, kAnyStrides, prepare_resize};
}

Routine prepare_grid_sample(const Signature& signature) {
    const Attributes& attributes = signature.node.attributes;
    const auto surroundings = spelled_choice<Surroundings>(attributes, "padding_mode",
                                                           {{"zeros", Surroundings::kZeros},
                                                            {"border", Surroundings::kBorder},
                                                            {"reflection", Surroundings::kReflection}});
    const GridSampling sampling{signature.inputs[0],
                                signature.output,
                                {interpolation_of(attributes), surroundings, attributes.flag("align_corners")}};
    const auto execute = [sampling](const Operands& operands) {
        sampling.run(operands.input(0), operands.input(1), operands.output, operands.scratch, operands.pool);
    };
    return {execute, sampling.scratch_size(signature.threads)};
}

Kernel bind_grid_sample(const Node& node, WeightPacker* /*packer*/) {
    // Vectors run along the channels, unless there are too few to fill one.
    constexpr int64_t kMinVectorChannels = 8;
    const Dim channels = node.input(0)->facts.dim(1);
    const Access access = channels.is_constant() && channels.value() < kMinVectorChannels ? kRowMajor : kChannelsLast;
    return {{access, kRowMajor}, access, prepare_grid_sample};
}

Kernel bind_affine_grid(const Node& node, WeightPacker* /*packer*/) {
    return {{kRowMajor}, kRowMajor, [aligned = node.attributes.flag("align_corners")](const Signature& signature) {
                return Routine{[aligned, grid = signature.output](const Operands& operands) {
                    make_affine_grid(grid, aligned, operands.input(0), operands.output, operands.pool);
                }};
            }};
}

Routine prepare_roi_align(const Signature& signature) {
    const Attributes& attributes = signature.node.attributes;
    const RegionAlignment alignment{
        .images = signature.inputs[0],
        .output = signature.output.shape,
        .scale = attributes.real("spatial_scale", 1),
        .sampling_ratio = attributes.integer("sampling_ratio", 0),
        .half_pixel = spelled_choice<bool>(attributes, "coordinate_transformation_mode",
                                           {{"half_pixel", true}, {"output_half_pixel", false}}),
        .maximum = spelled_choice<bool>(attributes, "mode", {{"avg", false}, {"max", true}})};
    return {[alignment](const Operands& operands) {
        alignment.run(operands.input(0), operands.input(1), operands.input<int64_t>(2), operands.output, operands.pool);
    }};
}

Kernel bind_roi_align(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kChannelsLast, kRowMajor}, kChannelsLast, prepare_roi_align};
}

Kernel bind_max_roi_pool(const Node& node, WeightPacker* /*packer*/) {
    const float scale = node.attributes.real("spatial_scale", 1);
    return {{kChannelsLast, kRowMajor}, kChannelsLast, [scale](const Signature& signature) {
                const RegionMaxPooling pooling{signature.inputs[0], signature.output.shape, scale};
                return Routine{[pooling](const Operands& operands) {
                    pooling.run(operands.input(0), operands.input(1), operands.output, operands.pool);
                }};
            }};
}

std::optional<double> suppression_setting(std::span<const Value> inputs, size_t index) {
    if (!is_given(inputs, index) || inputs[index].tensor().element_count() == 0) {
        return std::nullopt;
    }
    require(inputs[index].tensor().element_count() == 1, "input {} must be a scalar", index);
    return to_doubles(inputs[index].tensor()).front();
}

std::vector<Value> suppress_boxes(bool centered, std::span<const Value> inputs, ThreadPool& pool) {
    const Tensor boxes = aligned(inputs[0].tensor());
    const Tensor scores = aligned(inputs[1].tensor());
    const Shape sizes(scores.shape());
    require(sizes.size() == 3 && Shape(boxes.shape()) == Shape{sizes[0], sizes[2], 4},
            "boxes of shape {} do not go with scores of shape {}", to_string(boxes.shape()), to_string(sizes));
    const double overlap = suppression_setting(inputs, 3).value_or(0);
    require(overlap >= 0 && overlap <= 1, "iou_threshold must lie between 0 and 1, but is {}", overlap);
    const double limit = std::clamp(suppression_setting(inputs, 2).value_or(0), 0.0, 0x1p62);
    const BoxSuppression suppression{.images = sizes[0],
                                     .classes = sizes[1],
                                     .boxes = sizes[2],
                                     .centered = centered,
                                     .max_per_class = static_cast<int64_t>(limit),
                                     .overlap_threshold = static_cast<float>(overlap),
                                     .score_threshold = suppression_setting(inputs, 4)};
    return {suppression.select(boxes.values<float>().data(), scores.values<float>().data(), pool)};
}

Kernel bind_non_max_suppression(const Node& node, WeightPacker* /*packer*/) {
    const int64_t format = node.attributes.integer("center_point_box", 0);
    require(format == 0 || format == 1, "attribute 'center_point_box' cannot be {}", format);
    return {.compute = std::bind_front(suppress_boxes, format == 1)};
}

}  // namespace

std::vector<Binding> resampling_bindings() {
    return {
        {"Resize", bind_resize},
        {"GridSample", bind_grid_sample, nearest_wide_float},
        {"AffineGrid", bind_affine_grid, nearest_wide_float},
        {"RoiAlign", bind_roi_align, nearest_wide_float},
        {"MaxRoiPool", bind_max_roi_pool, nearest_wide_float},
        {"NonMaxSuppression", bind_non_max_suppression},
    };
}

}  // namespace sardonyx::cpu
