#pragma once

#include "allocators/allocator.h"
#include "core/memory/aligned_memory.h"

namespace sardonyx {

/// Takes every block from the heap and keeps nothing.
class PlainAllocator final : public Allocator {
private:
    std::byte* acquire(std::size_t size) override { return allocate_aligned(size).release(); }
    void release(std::byte* memory, std::size_t /*size*/) noexcept override { AlignedDelete()(memory); }
};

}  // namespace sardonyx
