#include "core/platform/virtual_memory.h"

#include <sys/mman.h>
#include <unistd.h>

namespace sardonyx {

std::size_t page_size() {
    return static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

void prefer_huge_pages(std::span<std::byte> pages) noexcept {
    madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

void avoid_huge_pages(std::span<std::byte> pages) noexcept {
    madvise(pages.data(), pages.size(), MADV_NOHUGEPAGE);
}

bool discard_pages(std::span<std::byte> pages) noexcept {
    return madvise(pages.data(), pages.size(), MADV_DONTNEED) == 0;
}

}  // namespace sardonyx
