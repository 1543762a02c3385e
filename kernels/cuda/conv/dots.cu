#include "kernels/cuda/conv/algorithms.h"
#include "kernels/cuda/conv/fused_epilogue.cuh"
#include "kernels/cuda/conv/sliding_window.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

/// A team for each element of the output.
template <typename T, int kLanes>
struct DotProducts {
    int64_t tasks;
    TeamShape team;
    int64_t filters;
    int64_t channels;
    FusedEpilogue epilogue;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        int64_t image = task;
        const int64_t filter = take_coordinate(image, filters);
        const T* const pixel = static_cast<const T*>(at.inputs[0]) + image * channels;
        const T* const weights = static_cast<const T*>(at.inputs[1]) + filter * channels;
        float part = 0;
#pragma unroll 4
        for (int64_t channel = threads.rank() * kLanes; channel < channels; channel += threads.size() * kLanes) {
            const Pack<T, kLanes> values = load_pack<kLanes>(pixel + channel);
            const Pack<T, kLanes> weight = load_pack<kLanes>(weights + channel);
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                part += static_cast<float>(values[lane]) * static_cast<float>(weight[lane]);
            }
        }
        float sum[1] = {team_sum(threads, part)};
        if (threads.rank() == 0) {
            epilogue.store<T, 1>(at, sum, filter, task);
        }
    }
};

}  // namespace

Job convolve_single_pixels(const ConvolutionShape& shape, const Epilogue& epilogue) {
    const int64_t channels = shape.input.shape[1];
    return with_float_type(shape.input.type, [&]<typename T>() {
        return with_lanes_for<T>(channels, [&]<int kLanes>() {
            return job_of(DotProducts<T, kLanes>{.tasks = shape.input.shape[0] * shape.filters,
                                                 .team = team_for(channels / kLanes),
                                                 .filters = shape.filters,
                                                 .channels = channels,
                                                 .epilogue = FusedEpilogue(epilogue)});
        });
    });
}

}  // namespace sardonyx::cuda
