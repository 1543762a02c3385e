#include "allocators/offset_planner.h"

#include <algorithm>
#include <compare>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"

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

std::vector<size_t> sorted_by(std::span<const Lifetime> lifetimes, size_t Lifetime::* step) {
    return sorted_indices(lifetimes.size(),
                          [&](size_t left, size_t right) { return lifetimes[left].*step < lifetimes[right].*step; });
}

/// A slab that grows at its end, and the gaps within it.
class FreeSpace {
public:
    size_t take(size_t size) {
        const auto tightest = by_size_.lower_bound({size, 0});
        if (tightest == by_size_.end()) {
            return std::exchange(end_, checked_add(end_, size));
        }
        const Extent gap = remove(ends_.find(tightest->second));
        add({gap.begin + size, gap.end});
        return gap.begin;
    }

    void give_back(Extent freed) {
        if (const auto next = ends_.find(freed.end); next != ends_.end()) {
            freed.end = remove(next).end;
        }
        if (auto previous = ends_.lower_bound(freed.begin); previous != ends_.begin()) {
            freed.begin = (--previous)->second == freed.begin ? remove(previous).begin : freed.begin;
        }
        if (freed.end == end_) {
            end_ = freed.begin;
        } else {
            add(freed);
        }
    }

private:
    void add(Extent gap) {
        if (gap.begin != gap.end) {
            ends_.emplace(gap.begin, gap.end);
            by_size_.emplace(gap.end - gap.begin, gap.begin);
        }
    }

    Extent remove(std::map<size_t, size_t>::iterator position) {
        const Extent gap{position->first, position->second};
        by_size_.erase({gap.end - gap.begin, gap.begin});
        ends_.erase(position);
        return gap;
    }

    std::map<size_t, size_t> ends_;                // Of each gap, by its beginning.
    std::set<std::pair<size_t, size_t>> by_size_;  // The size and the beginning of each gap.
    size_t end_ = 0;
};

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
    Conflicts conflicts(lifetimes.size());
    std::vector<size_t> live;
    for (const size_t buffer : sorted_by(lifetimes, &Lifetime::first)) {
        std::erase_if(live, [&](size_t other) { return lifetimes[other].last < lifetimes[buffer].first; });
        conflicts[buffer] = live;
        for (const size_t other : live) {
            conflicts[other].push_back(buffer);
        }
        live.push_back(buffer);
    }
    return conflicts;
}

bool are_crowded(std::span<const Lifetime> lifetimes) {
    constexpr size_t kMostConflictsPerBuffer = 256;
    if (lifetimes.size() <= kMostConflictsPerBuffer) {
        return false;
    }
    const std::vector<size_t> by_end = sorted_by(lifetimes, &Lifetime::last);
    size_t begun = 0;
    size_t ended = 0;
    size_t pairs = 0;
    for (const size_t buffer : sorted_by(lifetimes, &Lifetime::first)) {
        while (ended < begun && lifetimes[by_end[ended]].last < lifetimes[buffer].first) {
            ++ended;
        }
        pairs += begun++ - ended;
    }
    return 2 * pairs > kMostConflictsPerBuffer * lifetimes.size();
}

OffsetPlan plan_offsets_in_order(std::span<const size_t> sizes, std::span<const Lifetime> lifetimes) {
    OffsetPlan plan{.offsets = std::vector<size_t>(sizes.size())};
    const auto size_of = [&](size_t buffer) { return std::max(aligned_size(sizes[buffer]), kAlignment); };
    const std::vector<size_t> by_end = sorted_by(lifetimes, &Lifetime::last);
    auto ending = by_end.begin();
    FreeSpace space;
    for (const size_t buffer : sorted_by(lifetimes, &Lifetime::first)) {
        for (; lifetimes[*ending].last < lifetimes[buffer].first; ++ending) {
            space.give_back({plan.offsets[*ending], plan.offsets[*ending] + size_of(*ending)});
        }
        plan.offsets[buffer] = space.take(size_of(buffer));
        plan.total_size = std::max(plan.total_size, plan.offsets[buffer] + size_of(buffer));
    }
    return plan;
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
