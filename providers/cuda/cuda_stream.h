#pragma once

#include "providers/cuda/cuda_device.h"
#include "providers/cuda/recorder.h"
#include "providers/cuda/staging.h"

namespace sardonyx::cuda {

class CudaStream final : public Stream {
public:
    /// The device must be the current one.
    explicit CudaStream(std::shared_ptr<CudaDevice> device);

    void activate() override;
    void lend(ThreadPool& pool) override { staging_.set_pool(&pool); }
    void upload(const void* host, void* device, size_t size) override;
    void download(const void* device, void* host, size_t size) override;
    void copy(const void* source, void* destination, size_t size) override;
    void synchronize() override;
    void submit(const Submission& submission, FunctionRef<void()> enqueue) override;
    void time(std::span<Interval> intervals, FunctionRef<void(size_t index)> enqueue) override;

    void run(const Job& job, Addresses addresses, const Slack& slack = {});

private:
    std::shared_ptr<CudaDevice> device_;
    OwnedStream own_stream_;
    cudaStream_t stream_;
    Owned<cudaEvent_t, cudaEventDestroy> default_work_;
    Staging staging_;
    CudnnHandle cudnn_;
    Recorder recorder_;
    Queue* submitted_to_ = nullptr;

    /// Kernels write straight to the host, so that a run without a fault pays for no copy.
    PinnedMemory fault_;
    FaultWord* fault_on_device_ = nullptr;
};

}  // namespace sardonyx::cuda
