// Operators that read an image between its pixels, within boxes or across neighbouring channels, and Col2Im.

#include "graph/ops/nn/image_sampling.h"
#include "graph/ops/nn/normalizations.h"
#include "graph/ops/nn/resizing.h"
#include "graph/ops/nn/windows.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/norm/response.h"
#include "kernels/cuda/resample/folding.h"
#include "kernels/cuda/resample/point_sampling.h"
#include "kernels/cuda/resample/resize.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

constexpr Access for_images(Access access) {
    access.alignment = kImageAlignment;
    return access;
}

Kernel bind_resize(const BindRequest& request) {
    const ResizeMethod method = request.node.parameters.as<ResizeParameters>().method;
    const Access input = method.interpolation == Interpolation::kNearest ? kAnyStrides : for_images(kAnyStrides);
    return kernel_of({input, kAnyStrides}, kAnyStrides, [method](const Signature& signature) {
        return resize(signature.inputs[0], signature.output, resolve_resize(signature.call()), method);
    });
}

const char* unsupported_resize(const Node& node) {
    const auto& parameters = node.parameters.as<ResizeParameters>();
    if (parameters.mapping == CoordinateMapping::kCrop) {
        return "that crops";
    }
    const bool interpolates = parameters.method.interpolation != Interpolation::kNearest;
    return interpolates && !is_device_float(node.output()->facts.type) ? "that interpolates this type" : nullptr;
}

/// Adjacent channels share their weights, and make whole sectors of reads that are scattered otherwise.
Kernel bind_grid_sample(const BindRequest& request) {
    constexpr int64_t kLeastAdjacentChannels = 8;
    const Dim channels = request.node.input(0)->facts.dim(1);
    const bool has_few = channels.is_constant() && channels.value() < kLeastAdjacentChannels;
    return kernel_of({for_images(has_few ? kAnyStrides : kChannelsLast), kRowMajor},
                     has_few ? kRowMajor : kChannelsLast, [](const Signature& signature) {
                         return sample_grid(signature.inputs[0], signature.output,
                                            signature.node.parameters.as<SamplingMethod>());
                     });
}

const char* unsupported_rank(const Edge& images) {
    const std::optional<size_t> rank = images.facts.rank();
    return rank && *rank <= kMaxSampledAxes + 2 ? nullptr : "that may have more than three spatial axes";
}

const char* unsupported_images(const Node& node) {
    return unsupported_rank(*node.input(0));
}

const char* unsupported_col2im(const Node& node) {
    return unsupported_rank(*node.output());
}

Job plan_affine_grid(const Signature& signature) {
    return make_affine_grid(signature.output, signature.node.parameters.as<AffineGridParameters>().align_corners);
}

Job plan_deformed_windows(const Signature& signature) {
    const auto& deformed = signature.node.parameters.as<DeformedWindowsParameters>();
    const Geometry& images = signature.inputs[0];
    const Window window = resolve_window(deformed.window, images.shape, signature.call().planned_integers(1));
    return {[job = sample_deformed(images, window, deformed.offset_groups)](const Addresses& at, Queue& queue) {
        job.run(at.with({at.inputs[0], at.inputs[2], at.inputs[3]}, at.output), queue);
    }};
}

Job plan_roi_align(const Signature& signature) {
    const auto& roi = signature.node.parameters.as<RoiParameters>();
    const Geometry& images = signature.inputs[0];
    const auto along = [&](size_t axis) {
        return RegionAxis{.size = images.shape[axis],
                          .stride = images.strides[axis],
                          .bins = signature.output.shape[axis],
                          .sampling_ratio = roi.sampling_ratio,
                          .scale = roi.scale,
                          .half_pixel = roi.coordinates == RoiCoordinates::kHalfPixel};
    };
    return align_regions(images, signature.inputs[2], along(2), along(3), roi.pooling == RoiPooling::kMaximum);
}

Job plan_col2im(const Signature& signature) {
    const auto& sliding = signature.node.parameters.as<WindowParameters>();
    const Geometry& images = signature.output;
    return fold_columns(images, resolve_window(sliding, images.shape, signature.call().planned_integers(2)));
}

Job plan_lrn(const Signature& signature) {
    const auto& norm = signature.node.parameters.as<LrnParameters>();
    return normalize_responses(signature.output, norm.size, norm.alpha, norm.beta, norm.bias);
}

}  // namespace

std::vector<KernelEntry> resampling_entries() {
    const std::vector<Access> images_first{for_images(kChannelsLast), kRowMajor};
    return {
        {"Resize", bind_resize, is_computable, unsupported_resize},
        {"GridSample", bind_grid_sample, is_device_float, unsupported_images},
        {"AffineGrid", kernel_of({kRowMajor}, kRowMajor, plan_affine_grid), is_device_float},
        {"DeformedWindows", kernel_of(images_first, kChannelsLast, plan_deformed_windows), is_device_float,
         unsupported_images},
        {"RoiAlign", kernel_of(images_first, kChannelsLast, plan_roi_align), is_device_float},
        {"Col2Im", kernel_of({kRowMajor}, kRowMajor, plan_col2im), is_device_float, unsupported_col2im},
        {"LRN", kernel_of({kChannelsLast}, kChannelsLast, plan_lrn), is_device_float},
    };
}

}  // namespace sardonyx::cuda
