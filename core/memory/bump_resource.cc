#include "core/memory/bump_resource.h"

#include <algorithm>
#include <memory>

#include "core/platform/virtual_memory.h"

namespace sardonyx {

void* BumpResource::do_allocate(std::size_t size, std::size_t alignment) {
    if (size + alignment > unused_.size()) {
        add_block(size + alignment);
    }
    void* start = unused_.data();
    std::size_t room = unused_.size();
    std::align(alignment, size, start, room);
    unused_ = unused_.last(room - size);
    return start;
}

void BumpResource::add_block(std::size_t least_size) {
    // A huge page is resident as a whole, so the last one wastes at most half of what is in use.
    if (held_ >= 2 * kHugePageSize) {
        unused_ = large_blocks_.emplace_back(std::max(least_size, kHugePageSize)).bytes();
    } else {
        // Below the size from which the heap maps each block anew.
        constexpr std::size_t kLargestSmallBlock = std::size_t{64} << 10;
        const std::size_t size = std::max(least_size, std::min(held_, kLargestSmallBlock));
        unused_ = {small_blocks_.emplace_back(allocate_aligned(size)).get(), size};
    }
    held_ += unused_.size();
}

}  // namespace sardonyx
