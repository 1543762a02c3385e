#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace sardonyx {

/// A cache line, and the widest vector register.
inline constexpr std::size_t kAlignment = 64;
inline constexpr std::int64_t kFloatsPerLine = kAlignment / sizeof(float);

struct AlignedDelete {
    void operator()(std::byte* memory) const noexcept;
};

using AlignedBytes = std::unique_ptr<std::byte, AlignedDelete>;

/// `size` rounded up to a multiple of `kAlignment`. Throws on overflow.
std::size_t aligned_size(std::size_t size);

/// Uninitialised heap memory. Throws `kOutOfMemory`.
AlignedBytes allocate_aligned(std::size_t size);

/// Zeroed pages straight from the system, which count as resident only once touched and go back to it on destruction.
/// They are huge pages where the size and the system allow, which saves page faults and TLB misses.
class Pages {
public:
    explicit Pages(std::size_t size) : Pages(size, size) {}

    /// Only the first `needed` bytes get huge pages. The rest is room to grow into, a small page at a time.
    Pages(std::size_t size, std::size_t needed);

    [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

    /// Gives the system the whole pages within `part`, which then read as zeros.
    static void discard(std::span<std::byte> part) noexcept;

    /// Makes all of `part` zeros again, and a large one no longer resident.
    static void zero(std::span<std::byte> part);

private:
    struct Unmap {
        std::size_t size;
        void operator()(void* address) const noexcept;
    };

    std::unique_ptr<void, Unmap> mapping_;
    std::span<std::byte> bytes_;
};

}  // namespace sardonyx
