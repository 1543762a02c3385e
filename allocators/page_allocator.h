#pragma once

#include <map>

#include "allocators/allocator.h"
#include "core/memory/aligned_memory.h"
#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

/// Takes every block straight from the system, and gives it straight back. It suits a few large blocks.
class PageAllocator final : public Allocator {
private:
    std::byte* acquire(std::size_t size) override {
        Pages pages(size);
        std::byte* memory = pages.bytes().data();
        const std::lock_guard lock(mutex_);
        blocks_.emplace(memory, std::move(pages));
        return memory;
    }

    void release(std::byte* memory, std::size_t /*size*/) noexcept override {
        const std::lock_guard lock(mutex_);
        blocks_.erase(memory);
    }

    ForkSafeMutex mutex_;
    std::map<std::byte*, Pages> blocks_;
};

}  // namespace sardonyx
