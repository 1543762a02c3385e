#include "kernels/cuda/selection/hardmax.h"

#include <utility>

#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/extent.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/job_sequence.h"
#include "kernels/cuda/reduce/reductions.h"

namespace sardonyx::cuda {
namespace {

struct MarkWinners {
    int64_t tasks;
    ElementType type;
    Extent inner;
    Extent length;
    size_t winners_offset;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t outer = task;
        const int64_t column = inner.take_coordinate(outer);
        const int64_t position = length.take_coordinate(outer);
        const auto* const winners = reinterpret_cast<const int64_t*>(at.scratch + winners_offset);
        store_float(type, at.output, task, winners[outer * inner.size() + column] == position ? 1.0F : 0.0F);
    }
};

}  // namespace

Job hardmax(const Geometry& input, size_t axis) {
    Job job = find_extremes(input, axis, true, false);
    const size_t winners = job.reserve(storage_size(ElementType::kInt64, input.without_axis(axis).element_count()));
    job.run = [find = std::move(job.run), winners](const Addresses& at, Queue& queue) {
        find(at.with(at.inputs, at.scratch + winners), queue);
    };
    append(job, job_of(MarkWinners{input.element_count(), input.type, Extent(element_count(input.shape.from(axis + 1))),
                                   Extent(input.shape[axis]), winners}));
    return job;
}

}  // namespace sardonyx::cuda
