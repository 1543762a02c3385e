#include "core/memory/aligned_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <new>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/platform/virtual_memory.h"

#if defined(__SANITIZE_ADDRESS__)
#define SARDONYX_CHECKS_ADDRESSES
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SARDONYX_CHECKS_ADDRESSES
#endif
#endif

namespace sardonyx {
namespace {

/// The heap maps a block this large anew each time, and small pages would then cost more than writing to them.
constexpr std::size_t kLeastHugeAllocation = std::size_t{32} << 20;

std::span<std::byte> whole_pages(std::span<std::byte> part) {
    const std::size_t page = page_size();
    void* start = part.data();
    std::size_t size = part.size();
    if (std::align(page, page, start, size) == nullptr) {
        return part.first(0);
    }
    return {static_cast<std::byte*>(start), size - size % page};
}

#if defined(SARDONYX_CHECKS_ADDRESSES)

// Without spare bytes, the sanitizer sees every overrun.

void* take_from_heap(std::size_t size) {
    return ::operator new(size, std::align_val_t{kAlignment}, std::nothrow);
}

void return_to_heap(std::byte* memory) {
    ::operator delete(memory, std::align_val_t{kAlignment});
}

#else

// glibc's aligned allocation asks for more than it keeps, so a freed block does not serve the next of its size, and the
// heap grows by each in turn. We align a plain block instead, and note in the byte before how far in that is.

void* take_from_heap(std::size_t size) {
    auto* const block = static_cast<std::byte*>(::operator new(size + kAlignment, std::nothrow));
    if (block == nullptr) {
        return nullptr;
    }
    const std::size_t skipped = kAlignment - reinterpret_cast<std::uintptr_t>(block) % kAlignment;
    block[skipped - 1] = static_cast<std::byte>(skipped);
    return block + skipped;
}

void return_to_heap(std::byte* memory) {
    if (memory != nullptr) {
        ::operator delete(memory - std::to_integer<std::size_t>(memory[-1]));
    }
}

#endif

}  // namespace

void AlignedDelete::operator()(std::byte* memory) const noexcept {
    return_to_heap(memory);
}

std::size_t aligned_size(std::size_t size) {
    return checked_add(size, kAlignment - 1) / kAlignment * kAlignment;
}

AlignedBytes allocate_aligned(std::size_t size) {
    // The bytes that aligning adds would turn the very largest sizes into zero.
    const bool is_possible = size <= PTRDIFF_MAX;
    void* memory = is_possible ? take_from_heap(size) : nullptr;
    if (memory == nullptr) {
        fail(ErrorCode::kOutOfMemory, "out of memory: cannot allocate {} bytes", size);
    }
    if (size >= kLeastHugeAllocation) {
        prefer_huge_pages(whole_pages({static_cast<std::byte*>(memory), size}));
    }
    return AlignedBytes(static_cast<std::byte*>(memory));
}

void Pages::Unmap::operator()(void* address) const noexcept {
    munmap(address, size);
}

Pages::Pages(std::size_t size, std::size_t needed) : mapping_(nullptr, Unmap{0}) {
    const bool huge = needed >= kHugePageSize;
    std::size_t mapped_size = checked_add(size, huge ? kHugePageSize : kAlignment);
    void* address = mmap(nullptr, mapped_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (address == MAP_FAILED) {
        fail(ErrorCode::kOutOfMemory, "out of memory: cannot map {} bytes", size);
    }
    mapping_ = {address, Unmap{mapped_size}};
    if (needed < size) {
        avoid_huge_pages({static_cast<std::byte*>(address), mapped_size});  // Some systems give them unasked.
    }
    if (huge) {
        std::align(kHugePageSize, size, address, mapped_size);
        // A part-filled huge page at the end would waste memory.
        prefer_huge_pages({static_cast<std::byte*>(address), needed - needed % kHugePageSize});
    }
    bytes_ = {static_cast<std::byte*>(address), size};
}

void Pages::discard(std::span<std::byte> part) noexcept {
    if (const std::span<std::byte> pages = whole_pages(part); !pages.empty()) {
        discard_pages(pages);
    }
}

void Pages::zero(std::span<std::byte> part) {
    // Discarding less would only split a huge page.
    std::span<std::byte> pages = whole_pages(part);
    if (part.size() <= kHugePageSize || !discard_pages(pages)) {
        pages = part.first(0);
    }
    std::fill(part.data(), pages.data(), std::byte{0});
    std::fill(pages.data() + pages.size(), part.data() + part.size(), std::byte{0});
}

}  // namespace sardonyx
