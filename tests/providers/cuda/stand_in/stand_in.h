#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

// A library that takes the place of a GPU in tests. It receives the calls that the provider makes to NVIDIA's
// libraries, refuses those that break their rules, and counts the rest.
//
// Work waits until its stream is synchronised. Then a kernel runs in its host form, and a product is computed from its
// definition.

namespace sardonyx::stand_in {

/// `gpu.py` has the same fields.
struct Gpu {
    // What a test may set.
    std::int64_t driver_version = CUDART_VERSION;
    std::int64_t device_count = 1;
    std::int64_t compute_capability = 9;
    std::int64_t largest_allocation = std::int64_t{1} << 40;
    std::int64_t computes = 1;
    std::int64_t has_epilogues = 1;
    std::int64_t has_cudnn_engines = 0;
    std::int64_t breaks_captures = 0;
    std::int64_t breaks_patches = 0;
    std::int64_t has_green_contexts = 1;

    // What it may read.
    std::int64_t launches = 0;
    std::int64_t products = 0;
    std::int64_t tf32_products = 0;
    std::int64_t convolutions = 0;
    std::int64_t tensor_core_convolutions = 0;
    std::int64_t replays = 0;
    std::int64_t patches = 0;
    std::int64_t green_captures = 0;
    std::int64_t primary_captures = 0;  ///< Each would fail another thread's wait for the whole device.
    std::int64_t last_stream = 0;
    std::int64_t live_objects = 0;
};

/// Puts work on the stream, or in the graph that the stream is capturing.
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work, const void* kernel = nullptr);

/// What a launch would run. Empty if CUDA would refuse it.
std::function<void()> kernel_work(const cudaLaunchConfig_t& config, const void* kernel, void** arguments);

/// Whether the calling thread is capturing a graph, and so may neither allocate nor wait.
bool is_capturing();
cudaError_t capture(cudaStream_t stream, std::function<void()> work, const void* kernel);
void forget_stream(cudaStream_t stream);

}  // namespace sardonyx::stand_in

extern "C" sardonyx::stand_in::Gpu stand_in_gpu;
