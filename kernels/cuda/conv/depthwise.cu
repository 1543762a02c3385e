#include "core/tensor/element_traits.h"
#include "kernels/cuda/conv/algorithms.h"
#include "kernels/cuda/conv/depthwise.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

/// Whole sectors of the cache, up to a line and no fewer than two, if the channels can be cut so.
int64_t packs_in_band(int64_t packs, size_t pack_bytes) {
    constexpr size_t kSectorBytes = 32;
    for (size_t sectors = 4; sectors >= 2; --sectors) {
        const auto width = static_cast<int64_t>(sectors * kSectorBytes / pack_bytes);
        if (packs % width == 0) {
            return width;
        }
    }
    return packs;
}

struct DepthwisePlanner {
    const ConvolutionShape& shape;
    const Epilogue& epilogue;
    const DeviceTraits& device;

    template <typename Kernel>
    [[nodiscard]] int64_t count_tasks(const Plane& plane) const {
        const int64_t runs = ceil_divide(plane.across.output_size, Kernel::kLength);
        return shape.input.shape[0] * plane.down.output_size * runs * (shape.filters / Kernel::kLanes);
    }

    template <typename Kernel>
    [[nodiscard]] std::optional<Job> on_plane(const Plane& plane) const {
        if (shape.filters % Kernel::kLanes != 0) {
            return std::nullopt;
        }
        const int64_t tasks = count_tasks<Kernel>(plane);
        const int64_t packs = shape.filters / Kernel::kLanes;
        const int64_t band_packs = packs_in_band(packs, Kernel::kLanes * element_size(shape.input.type));
        const RunsOfPlane grid{.plane = plane,
                               .channels = static_cast<int>(shape.filters),
                               .tasks = static_cast<std::uint32_t>(tasks),
                               .band_packs = Divisor(band_packs),
                               .rows = Divisor(plane.down.output_size),
                               .bands = Divisor(packs / band_packs),
                               .runs = Divisor(ceil_divide(plane.across.output_size, Kernel::kLength))};
        return job_of(Kernel{grid, FusedEpilogue(epilogue)},
                      Grid{blocks_for(tasks, Kernel::kThreads), Kernel::kThreads});
    }

    /// Runs pay once there is a block of them for each multiprocessor.
    template <typename Kernel>
    [[nodiscard]] std::optional<Job> in_runs(const Plane& plane) const {
        const bool fills_gpu = count_tasks<Kernel>(plane) >= int64_t{device.multiprocessors} * Kernel::kThreads;
        return fills_gpu ? on_plane<Kernel>(plane) : std::nullopt;
    }

    template <typename T, int kTaps>
    [[nodiscard]] std::optional<Job> with_taps(const Plane& plane) const {
        std::optional<Job> job;
        if (plane.across.dilation == 1 && plane.across.stride == 1) {
            job = in_runs<DepthwiseRuns<T, kTaps, 1>>(plane);
        } else if (plane.across.dilation == 1 && plane.across.stride == 2) {
            job = in_runs<DepthwiseRuns<T, kTaps, 2>>(plane);
        }
        return job || plane.down.taps > kTaps ? job : on_plane<DepthwisePairs<T, kTaps>>(plane);
    }

    template <typename T>
    [[nodiscard]] std::optional<Job> unrolled() const {
        const std::optional<Plane> plane = Plane::of(shape);
        if (!plane || shape.filters != shape.groups) {
            return std::nullopt;
        }
        switch (plane->across.taps) {
            case 3:
                return with_taps<T, 3>(*plane);
            case 5:
                return with_taps<T, 5>(*plane);
            case 7:
                return with_taps<T, 7>(*plane);
            default:
                return std::nullopt;
        }
    }

    template <typename T>
    [[nodiscard]] Job general() const {
        const Geometry output = shape.channels_last_output(shape.input.type);
        return with_lanes_for<T>(shape.filters, [&]<int kLanes>() {
            return job_of(DepthwiseWindows<T, kLanes>{.tasks = output.element_count() / kLanes,
                                                      .window = SlidingWindow(shape.window, output, kLanes),
                                                      .input_channels = shape.groups,
                                                      .multiplier = shape.filters / shape.groups,
                                                      .epilogue = FusedEpilogue(epilogue)});
        });
    }
};

}  // namespace

Job convolve_depthwise(const ConvolutionShape& shape, const Epilogue& epilogue, const DeviceTraits& device) {
    const DepthwisePlanner planner{shape, epilogue, device};
    return with_float_type(shape.input.type, [&]<typename T>() {
        const std::optional<Job> job = planner.unrolled<T>();
        return job ? *job : planner.general<T>();
    });
}

}  // namespace sardonyx::cuda
