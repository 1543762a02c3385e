#pragma once

#include <span>
#include <vector>

#include "core/threading/thread_pool.h"
#include "kernels/cuda/status.h"

namespace sardonyx::cuda {

/// Host memory that the device can reach, and so copy without the driver's help.
using PinnedMemory = Owned<void*, cudaFreeHost>;

PinnedMemory allocate_pinned(std::size_t size);

/// Copies between the device and the caller's memory by way of pinned memory, so that they are asynchronous and the
/// host fills one piece while the device takes another. Memory that the caller has pinned is copied directly.
class Staging {
public:
    explicit Staging(cudaStream_t stream) : stream_(stream) {}

    /// One core copies more slowly than the bus, so large copies use these threads too. It may be null.
    void set_pool(ThreadPool* pool) { pool_ = pool; }

    void upload(std::span<const std::byte> host, std::byte* device);

    /// The bytes have arrived once `drain` has returned.
    void download(const std::byte* device, std::span<std::byte> host);

    /// Waits for the stream.
    void drain();

private:
    struct HostCopy {
        std::span<const std::byte> source;
        std::byte* destination;
    };

    bool copy_directly(void* to, const void* from, std::size_t size, cudaMemcpyKind kind);
    void copy_on_host(std::span<const HostCopy> copies);

    /// Free memory, of at most that size.
    std::span<std::byte> take(std::size_t size);

    cudaStream_t stream_;
    ThreadPool* pool_ = nullptr;
    std::vector<PinnedMemory> blocks_;
    std::size_t used_ = 0;  // Counted through all the blocks.
    std::vector<HostCopy> deliveries_;
};

}  // namespace sardonyx::cuda
