#include "kernels/cuda/norm/response.h"

#include <cmath>

#include "kernels/cuda/device/extent.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

struct NormalizeResponses {
    int64_t tasks;
    ElementType type;
    Extent channels;
    int64_t window;
    float scale;
    float beta;
    float bias;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t pixel = task;
        const int64_t channel = channels.take_coordinate(pixel);
        const int64_t last = task + least(window / 2, channels.size() - 1 - channel);
        float squares = 0;
        for (int64_t offset = task - least((window - 1) / 2, channel); offset <= last; ++offset) {
            const float x = load_float(type, at.inputs[0], offset);
            squares += x * x;
        }
        store_float(type, at.output, task,
                    load_float(type, at.inputs[0], task) / std::pow(bias + scale * squares, beta));
    }
};

}  // namespace

Job normalize_responses(const Geometry& tensor, int64_t window, float alpha, float beta, float bias) {
    return job_of(NormalizeResponses{tensor.element_count(), tensor.type, Extent(tensor.shape[1]), window,
                                     alpha / static_cast<float>(window), beta, bias});
}

}  // namespace sardonyx::cuda
