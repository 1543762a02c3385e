#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <mutex>

// A library that takes the place of a GPU in tests. It receives the calls that the provider makes to NVIDIA's
// libraries, refuses those that break their rules, and counts the rest.
//
// Work waits until the host waits for it, or for work that an event has ordered after it. Then a kernel runs in its
// host form, and a product is computed from its definition. Any thread may call, and one piece of work runs at a time.

namespace sardonyx::stand_in {

/// What another thread is capturing in the global mode, as PyTorch does.
inline constexpr std::int64_t kNoCapture = 0;
inline constexpr std::int64_t kCaptureOnBlockingStream = 2;  ///< 1 is a capture on a non-blocking one.

/// `gpu.py` has the same fields.
struct Gpu {
    // What a test may set.
    std::int64_t driver_version = CUDART_VERSION;
    std::int64_t device_count = 1;
    std::int64_t compute_capability = 9;
    std::int64_t kernel_architecture = 90;  ///< The latest that the kernels were compiled for.
    std::int64_t kernel_error = 0;          ///< What loading a kernel fails with.
    std::int64_t sticky_error = 0;          ///< What every call that needs a context fails with.
    std::int64_t neighbour_capture = kNoCapture;
    std::int64_t largest_allocation = std::int64_t{1} << 40;
    std::int64_t computes = 1;
    std::int64_t has_epilogues = 1;
    std::int64_t has_strict_algorithms = 0;  ///< Each of cuBLASLt's then serves only one number of rows.
    std::int64_t has_cudnn_engines = 0;
    std::int64_t breaks_captures = 0;
    std::int64_t breaks_patches = 0;
    std::int64_t has_green_contexts = 1;

    // What it may read.
    std::int64_t launches = 0;
    std::int64_t products = 0;
    std::int64_t tf32_products = 0;
    std::int64_t split_products = 0;  ///< With factors of 16 bits, and sums of 32.
    std::int64_t product_rows = 0;    ///< Of the latest.
    std::int64_t algorithm_searches = 0;
    std::int64_t convolutions = 0;
    std::int64_t tensor_core_convolutions = 0;
    std::int64_t replays = 0;
    std::int64_t patches = 0;
    std::int64_t green_captures = 0;
    std::int64_t primary_captures = 0;  ///< Each would fail another thread's wait for the whole device.
    std::int64_t waits = 0;             ///< Of the host, for a stream, an event or the device.
    std::int64_t device_waits = 0;
    std::int64_t uploaded_bytes = 0;
    std::int64_t downloaded_bytes = 0;
    std::int64_t copied_bytes = 0;  ///< Within the device, by CUDA and not by a kernel.
    std::int64_t pointer_queries = 0;
    std::int64_t broken_captures = 0;  ///< The neighbour's.
    std::int64_t is_started = 0;       ///< Whether a call has been made after which a forked child could not use CUDA.
    std::int64_t started_devices = 0;  ///< A bit for each that has a context.
    std::int64_t last_stream = 0;
    std::int64_t live_objects = 0;
};

/// Guards the stand-in's state. Work runs with it held.
using GpuLock = std::unique_lock<std::recursive_mutex>;
GpuLock lock_gpu();

/// The calling thread's. It is the first until the thread chooses another.
int current_device();

/// For a call that needs the current device's context, and so starts it. Returns the error that has spoilt it, if any.
cudaError_t use_context();

/// The same for a call that allocates, frees or waits, which a capture may forbid.
cudaError_t use_context_unsafely();

void count_objects(int change);
void finish_every_stream();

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
