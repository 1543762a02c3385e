#pragma once

#include <cstddef>
#include <span>

// Advice to the system about pages. Each range starts at a page.

namespace sardonyx {

inline constexpr std::size_t kHugePageSize = std::size_t{2} << 20;

std::size_t page_size();

// The system may ignore these two.
void prefer_huge_pages(std::span<std::byte> pages) noexcept;
void avoid_huge_pages(std::span<std::byte> pages) noexcept;

/// Gives the memory back. Anonymous pages then read as zeros, and those of a file are read again. False if the system
/// refuses, as it does for locked memory.
bool discard_pages(std::span<std::byte> pages) noexcept;

}  // namespace sardonyx
