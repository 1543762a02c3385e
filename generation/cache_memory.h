#pragma once

#include <atomic>
#include <memory>

#include "generation/model/step_graph.h"
#include "runtime/placement/device_context.h"

namespace sardonyx::generation {

/// The memory of a generator's caches, on the host or on a device, and how much of it is in use.
class CacheMemory {
public:
    /// Counts some bytes as used for as long as it lives.
    using Charge = std::shared_ptr<const void>;

    /// `device` is null for the host. Both must outlive this, as this must all that it gives.
    CacheMemory(const StepLayout& layout, DeviceContext* device) : layout_(layout), device_(device) {}

    [[nodiscard]] const StepLayout& layout() const { return layout_; }
    [[nodiscard]] Device device() const { return device_ != nullptr ? device_->device() : Device(); }
    [[nodiscard]] size_t used() const { return used_; }

    /// The most that one text of this length holds, when its steps have up to `chunk` tokens.
    [[nodiscard]] size_t bytes_for(int64_t length, int64_t chunk) const;

    /// What its tensors take of that.
    [[nodiscard]] size_t carried_bytes(int64_t length) const;

    Charge charge(size_t bytes);

    /// A page of bytes, with those of `original` if that is not null.
    std::shared_ptr<Tensor> make_page(size_t bytes, const Tensor* original);

private:
    const StepLayout& layout_;
    DeviceContext* device_;
    std::atomic<size_t> used_ = 0;
};

/// The next of 1, 2, 3, 4, 6, 8, 12 and so on. Sizes that are rounded up so change seldom, and by no more than half.
int64_t bucket_of(int64_t count);

/// The room that a growing tensor has for a text of this length.
int64_t capacity_for(int64_t length);

/// The first page that a query at this position sees.
int64_t first_page_seen(const PageGroup& group, int64_t position);

}  // namespace sardonyx::generation
