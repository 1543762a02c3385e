#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace sardonyx {

/// For each buffer, the buffers that it may not share memory with. The relation is symmetric.
using Conflicts = std::vector<std::vector<std::size_t>>;

/// The steps of a sequential run during which a buffer is needed, both ends included.
struct Lifetime {
    std::size_t first;
    std::size_t last;
};

Conflicts overlapping_lifetimes(std::span<const Lifetime> lifetimes);

struct OffsetPlan {
    std::vector<std::size_t> offsets;  ///< Multiples of `kAlignment`.
    std::size_t total_size = 0;
};

/// Places buffers in one slab so that no two in conflict overlap: the largest first, each in the tightest gap.
OffsetPlan plan_offsets(std::span<const std::size_t> sizes, const Conflicts& conflicts);

}  // namespace sardonyx
