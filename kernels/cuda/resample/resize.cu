#include "kernels/cuda/resample/resize.h"

#include <algorithm>
#include <vector>

#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/resample/resize.cuh"

namespace sardonyx::cuda {
namespace {

ResizedAxes in_memory_order(const Geometry& input, const ResizeAxes& axes, const Layout& layout) {
    ResizedAxes ordered{static_cast<int>(input.rank())};
    for (size_t index = 0; index < input.rank(); ++index) {
        const size_t axis = layout.axis_at(input.rank() - 1 - index);
        ordered.axes[index] = {axes[axis], input.strides[axis], !axes[axis].is_identity()};
    }
    return ordered;
}

/// Interpolates along one axis after another. What lies between two passes is float32.
Job interpolate(Geometry tensor, const Geometry& output, const ResizeAxes& axes, const ResizeMethod& method) {
    struct Pass {
        AxisInterpolation work;
        size_t result_offset;  // In the scratch memory, for all but the last.
    };

    const Layout layout = output.nearest_layout();
    auto remaining = axes.size() - std::ranges::count_if(axes, &ResizeAxis::is_identity);
    std::vector<Pass> passes;
    Job job;
    for (size_t index = 0; index < axes.size(); ++index) {
        const size_t axis = layout.axis_at(axes.size() - 1 - index);
        if (axes[axis].is_identity()) {
            continue;
        }
        ResizeAxes only_this;
        for (const int64_t size : tensor.shape) {
            only_this.push_back({.input_size = size, .output_size = size});
        }
        only_this[axis] = axes[axis];
        Shape shape = tensor.shape;
        shape[axis] = axes[axis].output_size;
        const Geometry result = --remaining == 0 ? output : Geometry::dense(ElementType::kFloat32, shape, layout);
        passes.push_back({{.tasks = result.element_count(),
                           .tensor = in_memory_order(tensor, only_this, layout),
                           .axis = static_cast<int>(index),
                           .input_type = tensor.type,
                           .output_type = result.type,
                           .cubic = method.interpolation == Interpolation::kCubic,
                           .cubic_slope = static_cast<float>(method.cubic_slope),
                           .excludes_outside = method.exclude_outside},
                          remaining == 0 ? 0 : job.reserve(result.byte_size())});
        tensor = result;
    }
    job.run = [passes](const Addresses& at, Queue& queue) {
        const void* source = at.inputs[0];
        for (const Pass& pass : passes) {
            void* result = &pass == &passes.back() ? at.output : at.scratch + pass.result_offset;
            launch(pass.work, at.with({source}, result), queue);
            source = result;
        }
    };
    return job;
}

}  // namespace

Job resize(const Geometry& input, const Geometry& output, const ResizeAxes& axes, const ResizeMethod& method) {
    if (method.interpolation != Interpolation::kNearest && !std::ranges::all_of(axes, &ResizeAxis::is_identity)) {
        return interpolate(input, output, axes, method);
    }
    return job_of(NearestResize{.tasks = output.element_count(),
                                .tensor = in_memory_order(input, axes, output.nearest_layout()),
                                .element_size = static_cast<int>(element_size(output.type)),
                                .rounding = method.rounding});
}

}  // namespace sardonyx::cuda
