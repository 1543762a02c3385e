#include "kernels/cuda/resample/folding.h"

#include "kernels/cuda/device/extent.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

/// A task is a pixel. It asks for each tap which window lays that one on it, so sums need no atomics.
struct FoldColumns {
    struct Axis {
        Extent pixels;
        Extent taps;
        Extent stride;
        int64_t dilation;
        int64_t pad_begin;
        int64_t windows;
        int64_t window_step;
    };

    int64_t tasks;
    ElementType type;
    int rank;
    Extent pixels;
    int64_t taps;
    int64_t windows;
    std::array<Axis, kMaxRank> axes;  ///< The last one first.

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t plane = task;
        const int64_t pixel = pixels.take_coordinate(plane);
        float sum = 0;
        for (int64_t tap = 0; tap < taps; ++tap) {
            if (const int64_t window = window_of(pixel, tap); window >= 0) {
                sum += load_float(type, at.inputs[0], (plane * taps + tap) * windows + window);
            }
        }
        store_float(type, at.output, task, sum);
    }

    /// -1 if there is none.
    [[nodiscard]] SARDONYX_DEVICE int64_t window_of(int64_t pixel, int64_t tap) const {
        int64_t window = 0;
#pragma unroll 1
        for (int index = 0; index < rank; ++index) {
            const Axis& axis = axes[index];
            int64_t start =
                axis.pixels.take_coordinate(pixel) + axis.pad_begin - axis.taps.take_coordinate(tap) * axis.dilation;
            if (start < 0 || axis.stride.take_coordinate(start) != 0 || start >= axis.windows) {
                return -1;
            }
            window += start * axis.window_step;
        }
        return window;
    }
};

}  // namespace

Job fold_columns(const Geometry& images, const Window& window) {
    FoldColumns work{.tasks = images.element_count(),
                     .type = images.type,
                     .pixels = Extent(element_count(images.shape.from(2))),
                     .taps = 1,
                     .windows = 1};
    for (size_t index = window.size(); index-- > 0;) {
        const WindowAxis& axis = window[index];
        work.axes[work.rank++] = {.pixels = Extent(axis.input_size),
                                  .taps = Extent(axis.taps),
                                  .stride = Extent(axis.stride),
                                  .dilation = axis.dilation,
                                  .pad_begin = axis.pad_begin,
                                  .windows = axis.output_size,
                                  .window_step = work.windows};
        work.taps *= axis.taps;
        work.windows *= axis.output_size;
    }
    return job_of(work);
}

}  // namespace sardonyx::cuda
