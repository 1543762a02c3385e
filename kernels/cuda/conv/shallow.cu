#include <algorithm>

#include "kernels/cuda/conv/algorithms.h"
#include "kernels/cuda/conv/shallow.cuh"
#include "kernels/cuda/device/launch.cuh"

namespace sardonyx::cuda {
namespace {

template <typename Kernel>
std::optional<Job> plan_shallow(const ConvolutionShape& shape, const Plane& plane, bool has_channels_last_weights,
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
                        .has_channels_last_weights = has_channels_last_weights,
                        .epilogue = FusedEpilogue(epilogue)};
    // No more blocks than are resident at once, so that each stages its weights for as many tiles as it can.
    const unsigned along_filters = blocks_for(shape.filters, Kernel::kBlockFilters);
    const auto resident = static_cast<unsigned>(device.multiprocessors * Kernel::kResidentBlocks);
    const unsigned along_pixels = std::clamp(resident / along_filters, 1U, blocks_for(pixels, Kernel::kThreads));
    return job_of(kernel, Grid{dim3(along_filters, along_pixels), Kernel::kThreads, kernel.shared_bytes()});
}

}  // namespace

std::optional<Job> convolve_shallow(const ConvolutionShape& shape, const Geometry& weights, const Epilogue& epilogue,
                                    const DeviceTraits& device) {
    const std::optional<Plane> plane = Plane::of(shape);
    if (!plane || shape.groups != 1 || shape.group_channels() * shape.tap_count() > kMaxShallowDepth) {
        return std::nullopt;
    }
    const Layout channels_last = Layout::channels_last(weights.rank());
    const bool has_channels_last_weights = weights.is_dense(channels_last);
    return with_float_type(shape.input.type, [&]<typename T>() {
        const bool reads_packs = has_channels_last_weights && shape.input.is_dense(channels_last) &&
                                 shape.group_channels() % kPackLanes<T> == 0;
        const auto plan =
            reads_packs ? plan_shallow<ShallowConvolution<T, true>> : plan_shallow<ShallowConvolution<T, false>>;
        return plan(shape, *plane, has_channels_last_weights, epilogue, device);
    });
}

}  // namespace sardonyx::cuda
