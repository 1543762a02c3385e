#pragma once

#include <list>
#include <memory>
#include <vector>

#include "runtime/placement/device_context.h"

namespace sardonyx {

class ProviderSet;

/// One run's work on one device. It has a stream to itself, and holds on to all that its queued work may still use,
/// which other runs could otherwise be given.
class DeviceQueue {
public:
    DeviceQueue(DeviceContext& device, ThreadPool& pool)
        : device_(device), pool_(pool), slot_(device.borrow_stream()) {}
    DeviceQueue(const DeviceQueue&) = delete;
    DeviceQueue& operator=(const DeviceQueue&) = delete;

    /// Waits, and drops any error, which can only follow one that is being reported.
    ~DeviceQueue();

    [[nodiscard]] DeviceContext& device() const { return device_; }

    /// For work whose memory has all been allocated.
    Stream& stream();

    /// Uninitialised. To make room, it may give up the slab.
    Tensor make_tensor(ElementType type, const Shape& shape);

    /// Working memory of at least that size. It belongs to the stream, so its address seldom changes.
    std::span<std::byte> slab(size_t size);

    /// Until the next wait.
    void keep(const Tensor& tensor);
    void keep(std::shared_ptr<const void> owner) { kept_owners_.push_back(std::move(owner)); }

    /// Waits if much is being kept, as in a long loop whose condition is on the host.
    void limit_backlog();

    void wait();

    /// Whether a wait has thrown for bad data, which does not tell the node.
    [[nodiscard]] bool has_met_bad_data() const { return has_met_bad_data_; }

    /// Runs what waits for the stream.
    void await(FunctionRef<void()> synchronize);

private:
    /// Tries once more, if need be, after giving back what the run and idle streams hold.
    void allocate(FunctionRef<void()> attempt);

    DeviceContext& device_;
    ThreadPool& pool_;
    DeviceContext::BorrowedStream slot_;
    bool is_busy_ = false;
    bool has_met_bad_data_ = false;

    std::vector<Tensor> kept_tensors_;
    std::vector<std::shared_ptr<const void>> kept_owners_;
    size_t new_bytes_ = 0;  // Allocated since the last wait.
};

/// One run's work on all devices, subgraphs included. The run waits for a device only where the host reads from it.
class DeviceWork {
public:
    DeviceWork(const ProviderSet& providers, ThreadPool& pool) : providers_(providers), pool_(pool) {}

    DeviceQueue& on(DeviceContext& device);
    DeviceQueue& on(Device device);

    /// They have one type and shape. At least one lies on a device, and the other there or on the host.
    void start_copy(const Tensor& source, Tensor destination);

    /// A host tensor as it is, or else a copy whose elements are there after `finish_downloads`.
    Tensor start_download(const Tensor& tensor);
    void finish_downloads();

    /// Both of those. Only tensors can lie on a device.
    Value on_host(const Value& value);

    /// The tensor itself if it lies there already.
    Tensor on_device(const Tensor& tensor, DeviceContext& device);

    void wait();
    [[nodiscard]] bool has_met_bad_data() const;

private:
    const ProviderSet& providers_;
    ThreadPool& pool_;
    std::list<DeviceQueue> queues_;
    bool is_downloading_ = false;
};

}  // namespace sardonyx
