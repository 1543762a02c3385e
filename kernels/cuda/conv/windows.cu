#include "kernels/cuda/conv/windows.h"

#include <algorithm>
#include <utility>

#include "kernels/cuda/conv/windows.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/movement/movement.h"

namespace sardonyx::cuda {
namespace {

SlidingWindow sliding_window(const Window& window, const Geometry& output, int lanes) {
    SlidingWindow sliding{.type = output.type,
                          .output_channels = output.shape[1],
                          .lanes = lanes,
                          .tasks_per_pixel = ceil_divide(output.shape[1], lanes)};
    std::ranges::copy_backward(window, sliding.axes.end());
    return sliding;
}

int64_t pixel_count(const Geometry& tensor) {
    return element_count(tensor.without_axis(1).shape);
}

bool is_pointwise(const ConvolutionShape& shape) {
    return shape.groups == 1 && std::ranges::all_of(shape.window, [](const WindowAxis& axis) {
               return axis.taps == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.pad_end == 0;
           });
}

Job convolve_directly(const ConvolutionShape& shape, const Strides& weight_strides, const Epilogue& epilogue) {
    const Geometry result = shape.channels_last_output(shape.input.type);
    const int64_t filters_per_group = result.shape[1] / shape.groups;
    const bool fills_quads = shape.is_depthwise() || shape.groups == 1 || filters_per_group % kQuadLanes == 0;
    const SlidingWindow window = sliding_window(shape.window, result, fills_quads ? kQuadLanes : 1);
    return job_of(DirectConvolution{.tasks = pixel_count(result) * window.tasks_per_pixel,
                                    .window = window,
                                    .input_channels = shape.input.shape[1],
                                    .channels_per_group = shape.group_channels(),
                                    .filters_per_group = filters_per_group,
                                    .input_step = shape.is_depthwise() ? 1 : 0,
                                    .filter_stride = weight_strides[0],
                                    .channel_stride = weight_strides[1],
                                    .tap_stride = weight_strides.back(),
                                    .has_bias = epilogue.bias.has_value(),
                                    .has_residual = epilogue.residual.has_value(),
                                    .activation = epilogue.activation});
}

std::optional<Job> convolve_as_product(Blas& blas, const ConvolutionShape& shape, const Epilogue& epilogue) {
    const ElementType type = shape.input.type;
    const int64_t channels = shape.input.shape[1];
    return blas.plan(Geometry::dense(type, {1, pixel_count(shape.input), channels}),
                     Geometry::dense(type, {1, shape.filters, channels}).transposed(Shape{0, 2, 1}), epilogue);
}

/// Few of cuDNN's engines take padding that differs on the two sides, so that is done first.
std::optional<Job> convolve_on_cudnn(Cudnn& cudnn, const ConvolutionShape& shape, const Epilogue& epilogue) {
    if (std::ranges::all_of(shape.window, [](const WindowAxis& axis) { return axis.pad_begin == axis.pad_end; })) {
        return cudnn.plan(shape, epilogue);
    }
    ConvolutionShape padded = shape;
    for (WindowAxis& axis : padded.window) {
        axis.input_size += std::exchange(axis.pad_begin, 0) + std::exchange(axis.pad_end, 0);
    }
    padded.input = Geometry::dense(shape.input.type, shape.padded_shape(), Layout::channels_last(shape.input.rank()));
    std::optional<Job> job = cudnn.plan(padded, epilogue);
    if (!job) {
        return std::nullopt;
    }
    return with_prepared_input(std::move(*job), 0,
                               pad(shape.input, padded.input, shape.padding_before(), PadMode::kConstant),
                               padded.input.byte_size());
}

}  // namespace

Job pool(PoolingKind kind, const Window& window, const Geometry& output) {
    const SlidingWindow sliding = sliding_window(window, output, kQuadLanes);
    return job_of(WindowPooling{pixel_count(output) * sliding.tasks_per_pixel, sliding, kind});
}

Job convolve(Blas& blas, Cudnn& cudnn, const ConvolutionShape& shape, const Strides& weight_strides,
             const Epilogue& epilogue, const Geometry& output) {
    const Geometry result = shape.channels_last_output(shape.input.type);
    if (!shape.is_depthwise() && shape.input.element_count() > 0) {
        const std::optional<Job> job = plan_with_epilogue(result, epilogue, output, [&](const Epilogue& fused) {
            return is_pointwise(shape) ? convolve_as_product(blas, shape, fused)
                                       : convolve_on_cudnn(cudnn, shape, fused);
        });
        if (job) {
            return *job;
        }
    }
    const auto directly = [&](const Epilogue& fused) {
        return std::optional(convolve_directly(shape, weight_strides, fused));
    };
    return plan_with_epilogue(result, epilogue, output, directly).value();
}

}  // namespace sardonyx::cuda
