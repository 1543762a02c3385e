#include "allocators/offset_planner.h"

#include <algorithm>
#include <compare>
#include <limits>
#include <numeric>

#include "core/aligned_memory.h"
#include "core/checked_arithmetic.h"

namespace sardonyx {
namespace {

using std::size_t;

struct Extent {
    size_t begin;
    size_t end;

    auto operator<=>(const Extent&) const = default;
};

template <typename Before>
std::vector<size_t> sorted_indices(size_t count, Before before) {
    std::vector<size_t> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    std::ranges::stable_sort(indices, before);
    return indices;
}

/// The start of the tightest gap that holds `size`, or else the end of the last extent.
size_t find_place(std::span<const Extent> sorted_extents, size_t size) {
    size_t free_from = 0;
    size_t best_offset = 0;
    size_t best_gap = std::numeric_limits<size_t>::max();
    for (const Extent& extent : sorted_extents) {
        const size_t gap = extent.begin - std::min(extent.begin, free_from);
        if (gap >= size && gap < best_gap) {
            best_offset = free_from;
            best_gap = gap;
        }
        free_from = std::max(free_from, extent.end);
    }
    return best_gap == std::numeric_limits<size_t>::max() ? free_from : best_offset;
}

}  // namespace

Conflicts overlapping_lifetimes(std::span<const Lifetime> lifetimes) {
    const auto starts_earlier = [&](size_t left, size_t right) {
        return lifetimes[left].first < lifetimes[right].first;
    };
    Conflicts conflicts(lifetimes.size());
    std::vector<size_t> live;
    for (const size_t buffer : sorted_indices(lifetimes.size(), starts_earlier)) {
        std::erase_if(live, [&](size_t other) { return lifetimes[other].last < lifetimes[buffer].first; });
        conflicts[buffer] = live;
        for (const size_t other : live) {
            conflicts[other].push_back(buffer);
        }
        live.push_back(buffer);
    }
    return conflicts;
}

OffsetPlan plan_offsets(std::span<const size_t> sizes, const Conflicts& conflicts) {
    const auto is_larger = [&](size_t left, size_t right) { return sizes[left] > sizes[right]; };
    OffsetPlan plan{.offsets = std::vector<size_t>(sizes.size())};
    std::vector<size_t> ends(sizes.size());  // Zero until the buffer is placed.
    std::vector<Extent> taken;
    for (const size_t buffer : sorted_indices(sizes.size(), is_larger)) {
        taken.clear();
        for (const size_t other : conflicts[buffer]) {
            if (ends[other] != 0) {
                taken.push_back({plan.offsets[other], ends[other]});
            }
        }
        std::ranges::sort(taken);

        const size_t size = aligned_size(sizes[buffer]);
        plan.offsets[buffer] = find_place(taken, size);
        ends[buffer] = checked_add(plan.offsets[buffer], size);
        plan.total_size = std::max(plan.total_size, ends[buffer]);
    }
    return plan;
}

}  // namespace sardonyx
