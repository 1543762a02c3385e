#pragma once

#include <memory>

#include "allocators/allocator.h"
#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

/// Passes requests on to another allocator, and refuses those that would take the total in use past a limit.
class LimitedAllocator final : public Allocator {
public:
    LimitedAllocator(std::shared_ptr<Allocator> source, std::size_t limit)
        : source_(std::move(source)), limit_(limit) {}

private:
    std::byte* acquire(std::size_t size) override;
    void release(std::byte* memory, std::size_t size) noexcept override;

    std::shared_ptr<Allocator> source_;
    std::size_t limit_;
    ForkSafeMutex mutex_;
    std::size_t in_use_ = 0;
};

}  // namespace sardonyx
