#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "kernels/common/convolution_shape.h"
#include "kernels/cuda/gemm/epilogue.h"
#include "kernels/cuda/libraries/choice_cache.h"

struct cudnnContext;

namespace sardonyx::cuda {

/// Serves one thread at a time.
class CudnnHandle {
public:
    /// The first call makes it, on the current device.
    cudnnContext* get();

private:
    std::shared_ptr<cudnnContext> handle_;
};

/// Convolutions on cuDNN's graph API. The input, the filters and the output are channels-last. Any thread may use it.
class Cudnn {
public:
    Cudnn(int device, bool use_tf32) : device_(device), use_tf32_(use_tf32) {}

    /// The first engine that the library's heuristic names and that is fit, or nothing. No engine is ever timed.
    /// Equal convolutions share one plan, and with it the identity of their calls.
    std::optional<Job> plan(const ConvolutionShape& shape, const Epilogue& epilogue);

private:
    int device_;
    bool use_tf32_;
    std::mutex mutex_;
    CudnnHandle handle_;

    /// Refusals too. A large network has about a hundred different convolutions at one size of input.
    ChoiceCache<std::vector<int64_t>, std::optional<Job>> known_{1024};
};

}  // namespace sardonyx::cuda
