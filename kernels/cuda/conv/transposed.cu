#include "kernels/cuda/conv/transposed.h"

#include <optional>
#include <utility>

#include "kernels/cuda/conv/fused_epilogue.cuh"
#include "kernels/cuda/conv/sliding_window.cuh"
#include "kernels/cuda/device/tasks.cuh"

// Each pixel of the input spreads over a window of the output. One product finds what it gives under every tap, as
// float32 [groups, pixels, taps, filters]. Then each output gathers its shares in a fixed order, so nothing is atomic.

namespace sardonyx::cuda {
namespace {

/// With fewer channels in a group, the shares would take longer to store than to compute.
constexpr int64_t kLeastProductDepth = 8;

struct Spreading {
    SlidingWindow window;
    int64_t groups;
    int64_t pixels;  ///< Of the input.
    int64_t taps;
    int64_t group_channels;
    int64_t group_filters;
    FusedEpilogue epilogue;
};

/// Input 0 is the shares.
template <typename T, int kLanes>
struct TransposedGather {
    int64_t tasks;
    Spreading form;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const SlidingWindow::Place place = form.window.place_of(task);
        int64_t group = place.channel;
        const int64_t filter = take_coordinate(group, form.group_filters);
        const float* const shares =
            static_cast<const float*>(at.inputs[0]) + group * form.pixels * form.taps * form.group_filters + filter;
        float sums[kLanes] = {};
        form.window.visit_windows(place, [&](int64_t pixel, int64_t tap) {
            const auto share = load_pack<kLanes>(shares + (pixel * form.taps + tap) * form.group_filters);
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                sums[lane] += share[lane];
            }
        });
        form.epilogue.store<T, kLanes>(at, sums, place.channel, place.offset);
    }
};

/// Computes each share where it is needed.
template <typename T>
struct TransposedWindows {
    int64_t tasks;
    Spreading form;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const SlidingWindow::Place place = form.window.place_of(task);
        int64_t group = place.channel;
        const int64_t filter = take_coordinate(group, form.group_filters);
        const int64_t first = group * form.group_channels;
        float sum[1] = {};
        form.window.visit_windows(place, [&](int64_t pixel, int64_t tap) {
            const T* const values = static_cast<const T*>(at.inputs[0]) + pixel * form.groups * form.group_channels;
            const T* const weights = static_cast<const T*>(at.inputs[1]) + tap * form.group_filters + filter;
#pragma unroll 1
            for (int64_t channel = first; channel < first + form.group_channels; ++channel) {
                const T weight = weights[channel * form.taps * form.group_filters];
                sum[0] += static_cast<float>(values[channel]) * static_cast<float>(weight);
            }
        });
        form.epilogue.store<T, 1>(at, sum, place.channel, place.offset);
    }
};

std::optional<Job> multiply_shares(Blas& blas, ElementType type, const Spreading& form) {
    if (form.pixels == 0 || form.group_channels < (form.groups > 1 ? kLeastProductDepth : 1)) {
        return std::nullopt;
    }
    const Geometry pixels =
        Geometry::dense(type, {form.pixels, form.groups, form.group_channels}).transposed(Shape{1, 0, 2});
    const Geometry weights = Geometry::dense(type, {form.groups, form.group_channels, form.taps * form.group_filters});
    return type == ElementType::kFloat32 ? blas.plan(pixels, weights, {}) : blas.plan_sums(pixels, weights);
}

}  // namespace

Job convolve_transposed(Blas& blas, const ConvolutionShape& shape, const Epilogue& epilogue, const Geometry& output) {
    const auto in_packs_of = [&](int lanes) {
        return Spreading{.window = SlidingWindow(shape.window, output, lanes),
                         .groups = shape.groups,
                         .pixels = shape.input.without_axis(1).element_count(),
                         .taps = shape.tap_count(),
                         .group_channels = shape.group_channels(),
                         .group_filters = shape.filters / shape.groups,
                         .epilogue = FusedEpilogue(epilogue)};
    };
    const Spreading form = in_packs_of(1);
    std::optional<Job> job = multiply_shares(blas, output.type, form);
    if (!job) {
        return with_float_type(
            output.type, [&]<typename T>() { return job_of(TransposedWindows<T>{output.element_count(), form}); });
    }
    const Job gather = with_float_type(output.type, [&]<typename T>() {
        return with_lanes_for<float>(form.group_filters, [&]<int kLanes>() {
            return job_of(TransposedGather<T, kLanes>{output.element_count() / kLanes, in_packs_of(kLanes)});
        });
    });
    const size_t offset =
        job->reserve(Geometry::dense(ElementType::kFloat32, {form.pixels, form.taps, shape.filters}).byte_size());
    job->run = [offset, multiply = std::move(job->run), gather](Addresses at, Queue& queue) {
        multiply(at.with({at.inputs[0], at.inputs[1]}, at.scratch + offset), queue);
        at.inputs[0] = at.scratch + offset;
        gather.run(at, queue);
    };
    return *job;
}

}  // namespace sardonyx::cuda
