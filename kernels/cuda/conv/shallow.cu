#include <algorithm>

#include "kernels/cuda/conv/algorithms.h"
#include "kernels/cuda/conv/shallow.cuh"
#include "kernels/cuda/device/launch.cuh"

namespace sardonyx::cuda {
namespace {

/// The weights of a block must fit its shared memory.
constexpr int64_t kMaxShallowDepth = 256;

WeightOrder order_of(const Geometry& weights) {
    if (weights.is_dense(Layout::channels_last(weights.rank()))) {
        return WeightOrder::kChannels;
    }
    return weights.is_dense() ? WeightOrder::kTaps : WeightOrder::kFilters;
}

template <typename Kernel>
std::optional<Job> plan_shallow(const ConvolutionShape& shape, const Plane& plane, const Weights& weights,
                                const Epilogue& epilogue, const DeviceTraits& device) {
    if (shape.filters % Kernel::kLaneFilters != 0) {
        return std::nullopt;
    }
    const Strides& strides = shape.input.strides;
    const int64_t pixels = shape.input.shape[0] * plane.down.output_size * plane.across.output_size;
    const Kernel kernel{.plane = plane,
                        .image_stride = static_cast<std::uint32_t>(strides[0]),
                        .channel_stride = static_cast<std::uint32_t>(strides[1]),
                        .row_stride = static_cast<std::uint32_t>(strides[2]),
                        .column_stride = static_cast<std::uint32_t>(strides.back()),
                        .output_width = Divisor(plane.across.output_size),
                        .output_height = Divisor(plane.down.output_size),
                        .pixels = static_cast<std::uint32_t>(pixels),
                        .channels = static_cast<int>(shape.group_channels()),
                        .filters = static_cast<int>(shape.filters),
                        .depth = static_cast<int>(shape.group_channels() * shape.tap_count()),
                        .order = order_of(weights.geometry),
                        .has_resident_weights = weights.are_resident,
                        .epilogue = FusedEpilogue(epilogue)};
    // No more blocks than are resident at once, so that each stages its weights for as many tiles as it can.
    const unsigned along_filters = blocks_for(shape.filters, Kernel::kBlockFilters);
    const auto resident = static_cast<unsigned>(device.multiprocessors * Kernel::kResidentBlocks);
    const unsigned along_pixels = std::clamp(resident / along_filters, 1U, blocks_for(pixels, Kernel::kThreads));
    return job_of(kernel, Grid{dim3(along_filters, along_pixels), Kernel::kThreads, kernel.shared_bytes()});
}

}  // namespace

std::optional<Job> convolve_shallow(const ConvolutionShape& shape, const Weights& weights, const Epilogue& epilogue,
                                    const DeviceTraits& device) {
    const std::optional<Plane> plane = Plane::of(shape);
    if (!plane || shape.groups != 1 || shape.group_channels() * shape.tap_count() > kMaxShallowDepth) {
        return std::nullopt;
    }
    const bool runs_along_channels = order_of(weights.geometry) != WeightOrder::kTaps &&
                                     shape.input.is_dense(Layout::channels_last(shape.input.rank()));
    return with_float_type(shape.input.type, [&]<typename T>() {
        const bool reads_packs = runs_along_channels && shape.group_channels() % kPackLanes<T> == 0;
        const auto plan =
            reads_packs ? plan_shallow<ShallowConvolution<T, true>> : plan_shallow<ShallowConvolution<T, false>>;
        return plan(shape, *plane, weights, epilogue, device);
    });
}

}  // namespace sardonyx::cuda
