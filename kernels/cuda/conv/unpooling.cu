#include "core/tensor/element_traits.h"
#include "kernels/cuda/conv/pooling.h"
#include "kernels/cuda/conv/sliding_window.cuh"
#include "kernels/cuda/device/bytes.cuh"
#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/job_sequence.h"

// Each value claims its place with its row-major number, and then each place takes the value with the highest claim.
// The scratch memory holds a mark for each of the two ways to count, which tells of an index outside its window, and
// behind those the claims.

namespace sardonyx::cuda {
namespace {

constexpr int64_t kUnset = -1;

enum Counting : std::uint8_t { kThroughOutput, kThroughImplied, kCountings };

SARDONYX_DEVICE int64_t* misfit_marks(const Addresses& at) {
    return reinterpret_cast<int64_t*>(at.scratch);
}

SARDONYX_DEVICE int64_t* claims(const Addresses& at) {
    return misfit_marks(at) + kCountings;
}

SARDONYX_DEVICE int64_t index_at(const Addresses& at, int64_t task) {
    return static_cast<const int64_t*>(at.inputs[1])[task];
}

struct ClearClaims {
    int64_t tasks;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const { misfit_marks(at)[task] = kUnset; }
};

struct FindMisfits {
    using Sizes = std::array<Extent, kMaxSpatialAxes>;

    int64_t tasks;
    SlidingWindow window;
    std::array<Sizes, kCountings> counted;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const SlidingWindow::Place place = window.place_of(task);
        const int64_t index = index_at(at, task);
#pragma unroll
        for (int counting = 0; counting < kCountings; ++counting) {
            if (index < 0 || !fits(place, index, counted[counting])) {
                misfit_marks(at)[counting] = 0;
            }
        }
    }

    [[nodiscard]] SARDONYX_DEVICE bool fits(const SlidingWindow::Place& place, int64_t index,
                                            const Sizes& sizes) const {
        bool is_inside = true;
#pragma unroll
        for (int depth = kMaxSpatialAxes - 1; depth >= 0; --depth) {
            const WindowAxis& axis = window.axis(depth);
            const int64_t tap =
                sizes[depth].take_coordinate(index) + axis.pad_begin - place.position[depth] * axis.stride;
            is_inside = is_inside && tap >= 0 && tap < axis.taps;
        }
        return is_inside && index == place.image * window.channels() + place.channel;
    }
};

struct ClaimPlaces {
    int64_t tasks;
    int64_t places;
    Locator numbers;                          ///< From where a value lies to its row-major number.
    std::array<Locator, kCountings> offsets;  ///< From an index to where that lies.

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const int64_t index = index_at(at, task);
        if (index < 0 || index >= places) {
            report(at, Fault::kIndex, index);
            return;
        }
        const int64_t* const marks = misfit_marks(at);
        const bool is_implied = marks[kThroughOutput] != kUnset && marks[kThroughImplied] == kUnset;
        const int64_t offset = offsets[is_implied ? kThroughImplied : kThroughOutput].offset(index);
        raise_atomically(claims(at)[offset], numbers.offset(task));
    }
};

struct FillPlaces {
    int64_t tasks;
    int element_size;
    Locator values;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const int64_t claim = claims(at)[task];
        const bool is_claimed = claim != kUnset;
        copy_run(element_size, is_claimed ? at.inputs[0] : nullptr, is_claimed ? values.offset(claim) : 0, at.output,
                 task);
    }
};

}  // namespace

Job unpool(const Geometry& values, const Window& window, const Geometry& output) {
    const int64_t count = values.element_count();
    const int64_t places = output.element_count();
    FindMisfits misfits{count, SlidingWindow(window, values, 1)};
    Geometry implied = output;
    bool has_choice = true;
    for (size_t axis = 0; axis < window.size(); ++axis) {
        const int64_t size = implied.shape[axis + 2] = window[axis].input_size;
        has_choice = has_choice && size > 0 && size <= output.shape[axis + 2];
        const size_t depth = kMaxSpatialAxes - window.size() + axis;
        misfits.counted[kThroughOutput][depth] = Extent(output.shape[axis + 2]);
        misfits.counted[kThroughImplied][depth] = Extent(size);
    }
    has_choice = has_choice && implied.shape != output.shape;
    const Geometry numbers =
        Geometry::dense(values.type, values.shape).in_order_of(Layout::channels_last(values.rank()));

    Job job{.scratch_size = storage_size(ElementType::kInt64, kCountings + places)};
    append(job, job_of(ClearClaims{kCountings + places}));
    if (has_choice) {
        append(job, job_of(misfits));
    }
    append(job, job_of(ClaimPlaces{
                    count, places, Locator(numbers), {Locator(output), Locator(has_choice ? implied : output)}}));
    append(job, job_of(FillPlaces{places, static_cast<int>(element_size(values.type)), Locator(values)}));
    return job;
}

}  // namespace sardonyx::cuda
