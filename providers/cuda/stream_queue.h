#pragma once

#include "kernels/cuda/queue.h"

namespace sardonyx::cuda {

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

private:
    CUstream_st* stream_;
    CudnnHandle& cudnn_;
    bool overlaps_launches_;
};

}  // namespace sardonyx::cuda
