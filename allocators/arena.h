#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "allocators/allocator.h"
#include "allocators/page_allocator.h"
#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

/// Keeps freed memory for the next request, so that a warm run makes no system call and faults no page in.
///
/// Blocks are cut from regions by best fit, and merge again when freed. Before it grows, the arena gives back the
/// regions that stand empty, so a series of ever larger requests holds only as much as the last one.
class Arena final : public Allocator {
public:
    /// It never touches the memory, which may be a device's.
    explicit Arena(std::shared_ptr<Allocator> source = std::make_shared<PageAllocator>())
        : source_(std::move(source)) {}

    /// The bytes held from the source, in use or not.
    [[nodiscard]] std::size_t capacity() const;

    void release_unused() override;

private:
    struct Region {
        Allocation memory;
        std::vector<std::span<std::byte>> gaps;  // In address order, and never adjacent.
        std::size_t live_blocks = 0;

        [[nodiscard]] std::span<std::byte> bytes() const { return {memory.get(), memory.get_deleter().size}; }
    };

    std::byte* acquire(std::size_t size) override;
    void release(std::byte* memory, std::size_t size) noexcept override;

    std::byte* take_best_fit(std::size_t size);
    void grow(std::size_t size);
    std::size_t drop_empty_regions();

    std::shared_ptr<Allocator> source_;
    mutable ForkSafeMutex mutex_;
    std::vector<Region> regions_;
};

}  // namespace sardonyx
