#pragma once

#include "kernels/cuda/queue.h"
#include "kernels/cuda/status.h"

namespace sardonyx::cuda {

using OwnedStream = Owned<cudaStream_t, cudaStreamDestroy>;

/// On the current device. It does not wait for the default stream.
OwnedStream create_stream();

/// Raises the kernel's limit, if this launch needs that.
void allow_shared_memory(const Launch& launch);

/// As CUDA's calls take them.
std::array<void*, 2> arguments_of(const Launch& launch);

/// Puts work straight on a stream.
class StreamQueue : public Queue {
public:
    /// With `overlaps_launches`, each kernel may start before the one in front of it has ended.
    StreamQueue(CUstream_st* stream, CudnnHandle& cudnn, bool overlaps_launches)
        : stream_(stream), cudnn_(cudnn), overlaps_launches_(overlaps_launches) {}

    void launch(const Launch& launch) override;
    void call(std::span<const std::uint64_t> /*identity*/, FunctionRef<void(CUstream_st*)> enqueue) override {
        enqueue(stream_);
    }
    CudnnHandle& cudnn() override { return cudnn_; }

    [[nodiscard]] CUstream_st* stream() const { return stream_; }

private:
    CUstream_st* stream_;
    CudnnHandle& cudnn_;
    bool overlaps_launches_;
};

}  // namespace sardonyx::cuda
