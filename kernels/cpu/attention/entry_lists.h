#pragma once

#include <cstdint>
#include <span>

namespace sardonyx::cpu {

/// Reads a list that has an element for each entry of the batch, or one for all, or none.
inline int64_t for_entry(std::span<const int64_t> list, int64_t entry, int64_t fallback) {
    return list.empty() ? fallback : list[list.size() == 1 ? 0 : entry];
}

}  // namespace sardonyx::cpu
