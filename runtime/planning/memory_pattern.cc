#include "runtime/planning/memory_pattern.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"

namespace sardonyx {
namespace {

/// Which tasks of a region are sure to have finished, or to be the very one, when another runs.
class Ancestry {
public:
    explicit Ancestry(const std::vector<Task>& tasks)
        : words_(tasks.size() / kWordBits + 1), bits_(tasks.size() * words_) {
        for (size_t task = 0; task < tasks.size(); ++task) {
            bits_[task * words_ + task / kWordBits] |= std::uint64_t{1} << task % kWordBits;
            for (const size_t successor : tasks[task].successors) {
                for (size_t word = 0; word < words_; ++word) {
                    bits_[successor * words_ + word] |= bits_[task * words_ + word];
                }
            }
        }
    }

    [[nodiscard]] bool leads_to(size_t earlier, size_t later) const {
        return (bits_[later * words_ + earlier / kWordBits] >> earlier % kWordBits & 1) != 0;
    }

private:
    static constexpr size_t kWordBits = 64;

    size_t words_;
    std::vector<std::uint64_t> bits_;
};

/// Adds the pairs that would take turns if the region's steps ran in order, but may now be live together.
/// `slots` gives each of the plan's buffers its position among those in the slab.
void add_races(const Plan& plan, const Region& region, std::span<const size_t> slots,
               std::span<const Lifetime> lifetimes, Conflicts& conflicts) {
    std::map<size_t, std::vector<size_t>> users_of_ending;
    std::map<size_t, size_t> writer_of_beginning;
    for (size_t task = 0; task < region.tasks.size(); ++task) {
        for (const size_t step : region.tasks[task].steps) {
            plan.steps[step].for_each_buffer([&](size_t buffer, bool /*writes*/) {
                const size_t slot = slots[buffer];
                if (slot != kNowhere && lifetimes[slot].last < region.end) {
                    users_of_ending[slot].push_back(task);
                }
                if (slot != kNowhere && lifetimes[slot].first == step) {
                    writer_of_beginning[slot] = task;
                }
            });
        }
    }
    const Ancestry ancestry(region.tasks);
    for (const auto& [later, writer] : writer_of_beginning) {
        const auto has_finished = [&, task = writer](size_t user) { return ancestry.leads_to(user, task); };
        for (const auto& [earlier, users] : users_of_ending) {
            if (lifetimes[earlier].last < lifetimes[later].first && !std::ranges::all_of(users, has_finished)) {
                conflicts[earlier].push_back(later);
                conflicts[later].push_back(earlier);
            }
        }
    }
}

/// Lifetimes that no order of a region's steps can outlast.
std::vector<Lifetime> widened_to_regions(const std::vector<Region>& regions, std::vector<Lifetime> lifetimes) {
    const auto region_at = [&](size_t step) -> const Region* {
        const auto region = std::ranges::upper_bound(regions, step, {}, &Region::end);
        return region != regions.end() && region->begin <= step ? &*region : nullptr;
    };
    for (Lifetime& lifetime : lifetimes) {
        if (const Region* region = region_at(lifetime.first)) {
            lifetime.first = region->begin;
        }
        if (const Region* region = region_at(lifetime.last)) {
            lifetime.last = region->end - 1;
        }
    }
    return lifetimes;
}

}  // namespace

MemoryPattern::MemoryPattern(const Plan& plan, std::span<const size_t> sizes, std::vector<Region> regions)
    : regions_(std::move(regions)) {
    std::vector<size_t> slots(plan.buffers.size(), kNowhere);
    std::vector<Lifetime> lifetimes;
    for (size_t index = 0; index < plan.buffers.size(); ++index) {
        if (plan.buffers[index].kind == Buffer::Kind::kTemporary) {
            slots[index] = buffers_.size();
            buffers_.push_back(index);
            lifetimes.push_back(plan.buffers[index].lifetime);
        }
    }
    if (are_crowded(lifetimes)) {
        crowded_lifetimes_ = widened_to_regions(regions_, std::move(lifetimes));
        return;
    }
    Conflicts conflicts = overlapping_lifetimes(lifetimes);
    for (const Region& region : regions_) {
        add_races(plan, region, slots, lifetimes, conflicts);
    }
    const std::vector<size_t> offsets = plan_offsets(sizes_in_slab(sizes), conflicts).offsets;
    const auto height = [&](size_t buffer) { return std::pair(offsets[slots[buffer]], buffer); };
    const std::vector<size_t> buffer_in_slot = buffers_;
    std::ranges::sort(buffers_, {}, height);
    for (const size_t buffer : buffers_) {
        for (const size_t slot : conflicts[slots[buffer]]) {
            if (height(buffer_in_slot[slot]) < height(buffer)) {
                beneath_.push_back(static_cast<std::uint32_t>(buffer_in_slot[slot]));
            }
        }
        list_ends_.push_back(beneath_.size());
    }
}

std::vector<size_t> MemoryPattern::sizes_in_slab(std::span<const size_t> sizes) const {
    std::vector<size_t> picked(buffers_.size());
    std::ranges::transform(buffers_, picked.begin(), [&](size_t buffer) { return sizes[buffer]; });
    return picked;
}

size_t MemoryPattern::place(std::span<const size_t> sizes, std::span<size_t> offsets) const {
    if (!crowded_lifetimes_.empty()) {
        const OffsetPlan placed = plan_offsets_in_order(sizes_in_slab(sizes), crowded_lifetimes_);
        for (size_t slot = 0; slot < buffers_.size(); ++slot) {
            offsets[buffers_[slot]] = placed.offsets[slot];
        }
        return placed.total_size;
    }
    size_t slab_size = 0;
    for (size_t slot = 0; slot < buffers_.size(); ++slot) {
        const size_t buffer = buffers_[slot];
        size_t floor = 0;
        // An empty buffer stays at the bottom, where it lifts no other.
        for (size_t next = slot == 0 ? 0 : list_ends_[slot - 1]; next < list_ends_[slot] && sizes[buffer] > 0; ++next) {
            floor = std::max(floor, offsets[beneath_[next]] + sizes[beneath_[next]]);
        }
        offsets[buffer] = aligned_size(floor);
        slab_size = std::max(slab_size, checked_add(offsets[buffer], sizes[buffer]));
    }
    return aligned_size(slab_size);
}

}  // namespace sardonyx
