#include "runtime/planning/memory_pattern.h"

#include <algorithm>
#include <map>

namespace sardonyx {
namespace {

constexpr size_t kOutsideSlab = std::numeric_limits<size_t>::max();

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
                if (slot != kOutsideSlab && lifetimes[slot].last < region.end) {
                    users_of_ending[slot].push_back(task);
                }
                if (slot != kOutsideSlab && lifetimes[slot].first == step) {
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
std::vector<Lifetime> widened_to_regions(const Plan& plan, std::vector<Lifetime> lifetimes) {
    const auto region_at = [&](size_t step) -> const Region* {
        const auto region = std::ranges::upper_bound(plan.regions, step, {}, &Region::end);
        return region != plan.regions.end() && region->begin <= step ? &*region : nullptr;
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

OffsetPlan place_buffers(const Plan& plan, std::span<const size_t> slots, std::span<const size_t> sizes,
                         const std::vector<Lifetime>& lifetimes) {
    if (are_crowded(lifetimes)) {
        return plan_offsets_in_order(sizes, widened_to_regions(plan, lifetimes));
    }
    Conflicts conflicts = overlapping_lifetimes(lifetimes);
    for (const Region& region : plan.regions) {
        add_races(plan, region, slots, lifetimes, conflicts);
    }
    return plan_offsets(sizes, conflicts);
}

void record_live_bytes(Plan& plan, std::span<const size_t> sizes, std::span<const Lifetime> lifetimes) {
    std::vector<size_t> changes(plan.steps.size() + 2);
    for (size_t slot = 0; slot < sizes.size(); ++slot) {
        changes[lifetimes[slot].first] += sizes[slot];
        changes[lifetimes[slot].last + 1] -= sizes[slot];
    }
    size_t live = 0;
    for (size_t step = 0; step < plan.steps.size(); ++step) {
        live += changes[step];
        plan.steps[step].call.live_bytes = live;
    }
}

}  // namespace

void lay_down_memory_pattern(Plan& plan, bool on_device) {
    std::vector<size_t> slots(plan.buffers.size(), kOutsideSlab);
    std::vector<size_t> sizes;
    std::vector<Lifetime> lifetimes;
    for (size_t index = 0; index < plan.buffers.size(); ++index) {
        Buffer& buffer = plan.buffers[index];
        const bool is_staged = on_device && buffer.kind != Buffer::Kind::kConstant && buffer.mentions > 0;
        if (buffer.kind == Buffer::Kind::kTemporary || is_staged) {
            slots[index] = sizes.size();
            buffer.room = std::max(buffer.room, buffer.size);
            sizes.push_back(buffer.room);
            const bool is_output = buffer.kind == Buffer::Kind::kOutput;
            lifetimes.push_back({buffer.lifetime.first, is_output ? plan.steps.size() : buffer.lifetime.last});
        }
    }
    const OffsetPlan placed = place_buffers(plan, slots, sizes, lifetimes);
    for (size_t index = 0; index < plan.buffers.size(); ++index) {
        plan.buffers[index].slab_offset = slots[index] != kOutsideSlab ? placed.offsets[slots[index]] : 0;
    }
    plan.slab_size = placed.total_size;
    record_live_bytes(plan, sizes, lifetimes);
}

}  // namespace sardonyx
