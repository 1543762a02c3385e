#include "kernels/cuda/resample/resize.h"

#include <algorithm>
#include <optional>
#include <span>

#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/job_sequence.h"
#include "kernels/cuda/resample/resize.cuh"

namespace sardonyx::cuda {
namespace {

std::uint32_t rounding_of(NearestRounding rounding, const ResizeAxis& axis) {
    constexpr std::uint32_t kHalf = 1U << 31;
    switch (rounding) {
        case NearestRounding::kHalfDown:
            return kHalf - 1;
        case NearestRounding::kHalfUp:
            return kHalf;
        case NearestRounding::kUp:
            return ~0U;
        case NearestRounding::kUpIfShrinking:
            return axis.scale < 1 ? ~0U : 0;
        default:
            return 0;
    }
}

Job pick_nearest(const Geometry& input, const Geometry& output, const ResizeAxes& axes, NearestRounding rounding) {
    const Geometry source = in_bytes(input);
    const Layout layout = output.nearest_layout();
    NearestResize map{};
    int64_t row_size = size_of_elements(input);
    std::uint64_t offset_bits = 0;
    for (size_t position = axes.size(); position-- > 0;) {
        const ResizeAxis& axis = axes[layout.axis_at(position)];
        const int64_t stride = source.strides[layout.axis_at(position)];
        if (axis.is_identity() && (axis.input_size == 1 || (map.rank == 0 && stride == row_size))) {
            row_size *= axis.input_size;
            continue;
        }
        map.axes[map.rank++] = NearestResize::Axis{.positions = PositionMap(axis),
                                                   .output_size = Extent(axis.output_size),
                                                   .input_size = axis.input_size,
                                                   .input_stride = stride,
                                                   .rounding = rounding_of(rounding, axis),
                                                   .changes = !axis.is_identity()};
        offset_bits |= axis.input_size > 1 ? static_cast<std::uint64_t>(stride) : 0;
    }
    map.words = RowWords(static_cast<int64_t>(output.byte_size()) / row_size, row_size, offset_bits);
    return word_job(map);
}

AxisFilter filter_of(const ResizeAxis& axis, int64_t input_stride, const ResizeMethod& method) {
    const double sharpness = method.antialias ? std::min(axis.scale, 1.0) : 1;
    const bool cubic = method.interpolation == Interpolation::kCubic;
    return AxisFilter{.positions = PositionMap(axis),
                      .input_size = axis.input_size,
                      .input_stride = input_stride,
                      .reach = static_cast<int64_t>(std::ceil((cubic ? 2 : 1) / sharpness)),
                      .sharpness = static_cast<float>(sharpness),
                      .cubic_slope = static_cast<float>(method.cubic_slope),
                      .cubic = cubic,
                      .excludes_outside = method.exclude_outside};
}

template <int kLanes>
Job interpolation_job(const InterpolationPass& pass, int64_t elements) {
    const bool is_plain = std::ranges::all_of(
        pass.filters, [](const AxisFilter& filter) { return filter.reach == 1 && !filter.excludes_outside; });
    return is_plain ? job_of(Interpolate<kLanes, true>{elements / kLanes, pass})
                    : job_of(Interpolate<kLanes, false>{elements / kLanes, pass});
}

/// Along one or two axes, the inner first.
Job interpolate_along(std::span<const int64_t> filtered, const Geometry& input, const Geometry& output,
                      const ResizeAxes& axes, const ResizeMethod& method, const Layout& layout) {
    InterpolationPass pass{.input_type = input.type, .output_type = output.type};
    bool is_wide = false;
    for (size_t position = axes.size(); position-- > 0;) {
        const size_t axis = layout.axis_at(position);
        const auto found = std::ranges::find(filtered, static_cast<int64_t>(axis));
        if (found != filtered.end()) {
            const auto filter = static_cast<int>(found - filtered.begin());
            pass.filters[filter] = filter_of(axes[axis], input.strides[axis], method);
            pass.axes[pass.rank++] = {Extent(output.shape[axis]), 0, filter};
        } else if (pass.rank == 0 && has_wide_runs(input, axis)) {
            is_wide = true;
            pass.axes[pass.rank++] = {Extent(output.shape[axis] / kWideRun), kWideRun, -1};
        } else if (output.shape[axis] != 1) {
            pass.axes[pass.rank++] = {Extent(output.shape[axis]), input.strides[axis], -1};
        }
    }
    const int64_t elements = output.element_count();
    return is_wide ? interpolation_job<kWideRun>(pass, elements) : interpolation_job<1>(pass, elements);
}

/// A pass takes two axes, or only one of the wide filters of antialiasing. What lies between two passes is float32.
Job interpolate(Geometry tensor, const Geometry& output, const ResizeAxes& axes, const ResizeMethod& method) {
    const Layout layout = output.nearest_layout();
    Shape changing;
    for (size_t position = axes.size(); position-- > 0;) {
        if (!axes[layout.axis_at(position)].is_identity()) {
            changing.push_back(static_cast<int64_t>(layout.axis_at(position)));
        }
    }
    Job job;
    std::optional<size_t> source;
    for (size_t first = 0; first < changing.size();) {
        const size_t end = least(first + (method.antialias ? 1 : 2), changing.size());
        const Shape filtered = changing.slice(first, end);
        Shape shape = tensor.shape;
        for (const int64_t axis : filtered) {
            shape[axis] = output.shape[axis];
        }
        const bool is_last = end == changing.size();
        const Geometry result = is_last ? output : Geometry::dense(ElementType::kFloat32, shape, layout);
        const size_t offset = is_last ? 0 : job.reserve(result.byte_size());
        const Job pass = interpolate_along(filtered, tensor, result, axes, method, layout);
        append(job, {[=](const Addresses& at, Queue& queue) {
                   const void* const from = source ? at.scratch + *source : at.inputs[0];
                   pass.run(at.with({from}, is_last ? at.output : at.scratch + offset), queue);
               }});
        tensor = result;
        source = offset;
        first = end;
    }
    return job;
}

}  // namespace

Job resize(const Geometry& input, const Geometry& output, const ResizeAxes& axes, const ResizeMethod& method) {
    if (method.interpolation != Interpolation::kNearest && !std::ranges::all_of(axes, &ResizeAxis::is_identity)) {
        return interpolate(input, output, axes, method);
    }
    return pick_nearest(input, output, axes, method.rounding);
}

}  // namespace sardonyx::cuda
