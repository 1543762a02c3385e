#include "kernels/cuda/conv/algorithms.h"
#include "kernels/cuda/conv/fused_epilogue.cuh"
#include "kernels/cuda/conv/sliding_window.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

/// A thread for each element of the output.
template <typename T>
struct DirectConvolution {
    int64_t tasks;
    SlidingWindow window;
    int64_t input_channels;
    int64_t group_channels;
    int64_t group_filters;
    int64_t taps;
    FusedEpilogue epilogue;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const SlidingWindow::Place place = window.place_of(task);
        const int64_t first_channel = quotient_of(place.channel, group_filters) * group_channels;
        float sum[1] = {};
        window.visit_taps(place, [&](int64_t pixel, int64_t tap) {
            const T* const values = static_cast<const T*>(at.inputs[0]) + pixel * input_channels + first_channel;
            const T* const weights =
                static_cast<const T*>(at.inputs[1]) + (place.channel * taps + tap) * group_channels;
#pragma unroll 1
            for (int64_t channel = 0; channel < group_channels; ++channel) {
                sum[0] += static_cast<float>(values[channel]) * static_cast<float>(weights[channel]);
            }
        });
        epilogue.store<T, 1>(at, sum, place.channel, place.offset);
    }
};

}  // namespace

Job convolve_directly(const ConvolutionShape& shape, const Epilogue& epilogue) {
    const Geometry output = shape.channels_last_output(shape.input.type);
    return with_float_type(output.type, [&]<typename T>() {
        return job_of(DirectConvolution<T>{.tasks = output.element_count(),
                                           .window = SlidingWindow(shape.window, output, 1),
                                           .input_channels = shape.input.shape[1],
                                           .group_channels = shape.group_channels(),
                                           .group_filters = shape.filters / shape.groups,
                                           .taps = shape.tap_count(),
                                           .epilogue = FusedEpilogue(epilogue)});
    });
}

}  // namespace sardonyx::cuda
