#pragma once

#include <list>
#include <vector>

#include "providers/cuda/cuda_device.h"
#include "providers/cuda/recording.h"

namespace sardonyx::cuda {

/// Queues a stream's work, and keeps recordings of what comes again.
///
/// A recording is used only once its commands are known to be the wanted ones, addresses included. So it may outlive
/// the plan and the memory that it was made for.
class Recorder {
public:
    /// The arguments must outlive it.
    Recorder(const DeviceSettings& settings, cudaStream_t stream, CudnnHandle& cudnn)
        : settings_(settings), stream_(stream), cudnn_(cudnn), is_enabled_(settings.allows_graphs), listed_(cudnn) {}

    [[nodiscard]] StreamQueue plain_queue() const { return {stream_, cudnn_, settings_.overlaps_launches}; }

    void submit(const Submission& submission, Enqueue enqueue);

private:
    struct Entry {
        const void* origin;
        std::vector<std::uint64_t> identity;
        Recording recording;
    };

    /// Moves the first entry that `matches` to the front.
    bool find(const void* origin, FunctionRef<bool(const Entry&)> matches);

    void add(const Submission& submission);
    void drop(std::list<Entry>::const_iterator entry);
    void capture(Recording& recording, Enqueue enqueue);
    bool has_capture_stream();

    const DeviceSettings& settings_;
    cudaStream_t stream_;
    CudnnHandle& cudnn_;
    bool is_enabled_;
    KernelNodeCalls node_calls_;

    std::shared_ptr<GreenContext> green_context_;
    OwnedStream capture_stream_;  // Never the run's own, on which other threads may be putting work.

    CommandList listed_;
    std::list<Entry> entries_;  // The most recent first.
    size_t command_count_ = 0;
};

}  // namespace sardonyx::cuda
