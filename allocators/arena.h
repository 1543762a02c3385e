#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "allocators/allocator.h"
#include "core/aligned_memory.h"

namespace sardonyx {

/// Keeps freed memory for the next request, so that a warm run makes no system call and faults no page in.
///
/// Blocks are cut from regions by best fit, and merge again when freed. Before it grows, the arena gives back the
/// regions that stand empty, so a series of ever larger requests holds only as much as the last one.
class Arena final : public Allocator {
public:
    /// The bytes held from the system, in use or not.
    [[nodiscard]] std::size_t capacity() const;

private:
    struct Region {
        Pages pages;
        std::vector<std::span<std::byte>> gaps;  // In address order, and never adjacent.
        std::size_t live_blocks = 0;
    };

    std::byte* acquire(std::size_t size) override;
    void release(std::byte* memory, std::size_t size) noexcept override;

    std::byte* take_best_fit(std::size_t size);
    void grow(std::size_t size);

    mutable std::mutex mutex_;
    std::vector<Region> regions_;
};

}  // namespace sardonyx
