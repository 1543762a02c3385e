#include "kernels/cuda/resample/folding.h"

#include "kernels/cuda/conv/sliding_window.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

/// A task is a pixel, which gathers from the windows that cover it, so sums need no atomics. Each channel passes for an
/// image of its own.
struct FoldColumns {
    int64_t tasks;
    ElementType type;
    SlidingWindow sliding;
    int64_t taps = 1;
    int64_t windows = 1;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        SlidingWindow::Place place = sliding.place_of(task);
        const int64_t first_row = place.image * taps;
        place.image = 0;
        float sum = 0;
        sliding.visit_windows(place, [&](int64_t window, int64_t tap) {
            sum += load_float(type, at.inputs[0], (first_row + tap) * windows + window);
        });
        store_float(type, at.output, task, sum);
    }
};

}  // namespace

Job fold_columns(const Geometry& images, const Window& window) {
    Shape planes{images.shape[0] * images.shape[1], 1};
    planes.append(images.shape.from(2));
    FoldColumns work{images.element_count(), images.type,
                     SlidingWindow(window, Geometry::dense(images.type, planes), 1)};
    for (const WindowAxis& axis : window) {
        work.taps *= axis.taps;
        work.windows *= axis.output_size;
    }
    return job_of(work);
}

}  // namespace sardonyx::cuda
