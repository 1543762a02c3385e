#pragma once

#include <cstddef>
#include <memory_resource>
#include <span>
#include <vector>

#include "core/memory/aligned_memory.h"

namespace sardonyx {

/// Lays objects side by side in the order in which they are made, and frees them only all together. Once there are
/// many they get huge pages, so that walking them misses neither the prefetcher nor the TLB.
class BumpResource final : public std::pmr::memory_resource {
private:
    void* do_allocate(std::size_t size, std::size_t alignment) override;
    void do_deallocate(void* /*memory*/, std::size_t /*size*/, std::size_t /*alignment*/) override {}
    [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

    void add_block(std::size_t least_size);

    std::vector<AlignedBytes> small_blocks_;
    std::vector<Pages> large_blocks_;
    std::span<std::byte> unused_;
    std::size_t held_ = 0;
};

}  // namespace sardonyx
