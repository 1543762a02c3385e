// Operators that read an image between its pixels or within boxes.

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/nn/image_sampling.h"
#include "graph/ops/nn/resizing.h"
#include "kernels/cpu/pool/region_pooling.h"
#include "kernels/cpu/reduce/box_suppression.h"
#include "kernels/cpu/resample/point_sampling.h"
#include "kernels/cpu/resample/resize.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

Routine prepare_resize(const Signature& signature) {
    const auto& parameters = signature.node.parameters.as<ResizeParameters>();
    const bool extrapolates = parameters.mapping == CoordinateMapping::kCrop;
    const ElementType type = signature.output.type;
    const Tensor outside = is_computable(type) ? scalar_tensor(type, parameters.extrapolation) : Tensor(type, {});
    const auto resize =
        std::make_shared<const Resize>(signature.inputs[0], signature.output, resolve_resize(signature.call()),
                                       parameters.method, extrapolates, signature.threads);
    const auto execute = [resize, outside](const Operands& operands) {
        resize->run(operands.input(0), outside.data(), operands.output, operands.scratch, operands.pool);
    };
    return {execute, resize->scratch_size()};
}

Routine prepare_grid_sample(const Signature& signature) {
    const GridSampling sampling{signature.inputs[0], signature.output, signature.node.parameters.as<SamplingMethod>()};
    const auto execute = [sampling](const Operands& operands) {
        sampling.run(operands.input(0), operands.input(1), operands.output, operands.scratch, operands.pool);
    };
    return {execute, sampling.scratch_size(signature.threads)};
}

Kernel bind_grid_sample(const Node& node) {
    // Vectors run along the channels, unless there are too few to fill one.
    constexpr int64_t kMinVectorChannels = 8;
    const Dim channels = node.input(0)->facts.dim(1);
    const Access access = channels.is_constant() && channels.value() < kMinVectorChannels ? kRowMajor : kChannelsLast;
    return {{access, kRowMajor}, access, prepare_grid_sample};
}

Routine prepare_affine_grid(const Signature& signature) {
    const bool aligned = signature.node.parameters.as<AffineGridParameters>().align_corners;
    return {[aligned, grid = signature.output](const Operands& operands) {
        make_affine_grid(grid, aligned, operands.input(0), operands.output, operands.pool);
    }};
}

Routine prepare_roi_align(const Signature& signature) {
    const auto& roi = signature.node.parameters.as<RoiParameters>();
    const RegionAlignment alignment{.images = signature.inputs[0],
                                    .output = signature.output.shape,
                                    .scale = roi.scale,
                                    .sampling_ratio = roi.sampling_ratio,
                                    .half_pixel = roi.coordinates == RoiCoordinates::kHalfPixel,
                                    .maximum = roi.pooling == RoiPooling::kMaximum};
    return {[alignment](const Operands& operands) {
        alignment.run(operands.input(0), operands.input(1), operands.input<int64_t>(2), operands.output, operands.pool);
    }};
}

Routine prepare_max_roi_pool(const Signature& signature) {
    const float scale = signature.node.parameters.as<RoiParameters>().scale;
    const RegionMaxPooling pooling{signature.inputs[0], signature.output.shape, scale};
    return {[pooling](const Operands& operands) {
        pooling.run(operands.input(0), operands.input(1), operands.output, operands.pool);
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

Kernel bind_non_max_suppression(const Node& node) {
    return {.compute = std::bind_front(suppress_boxes, node.parameters.as<BoxSuppressionParameters>().centered)};
}

}  // namespace

std::vector<KernelEntry> resampling_entries() {
    return {
        {"Resize", Kernel{{kAnyStrides}, kAnyStrides, prepare_resize}},
        {"GridSample", bind_grid_sample, nearest_wide_float},
        {"AffineGrid", Kernel{{kRowMajor}, kRowMajor, prepare_affine_grid}, nearest_wide_float},
        {"RoiAlign", Kernel{{kChannelsLast, kRowMajor}, kChannelsLast, prepare_roi_align}, nearest_wide_float},
        {"MaxRoiPool", Kernel{{kChannelsLast, kRowMajor}, kChannelsLast, prepare_max_roi_pool}, nearest_wide_float},
        {"NonMaxSuppression", bind_non_max_suppression},
    };
}

}  // namespace sardonyx::cpu
