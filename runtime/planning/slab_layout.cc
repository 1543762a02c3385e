#include "runtime/planning/slab_layout.h"

#include <algorithm>
#include <functional>
#include <mutex>
#include <numeric>

#include "runtime/planning/memory_pattern.h"

namespace sardonyx {
namespace {

constexpr size_t kMaxLayouts = 8;

size_t total_of(std::span<const size_t> sizes) {
    return std::reduce(sizes.begin(), sizes.end());
}

/// The slab is kept between runs anyway, but one huge input must not set the size of all that follow.
bool is_wasteful(const SlabLayout& layout, std::span<const size_t> sizes) {
    constexpr size_t kNegligible = size_t{64} << 20;
    const size_t room = total_of(layout.rooms);
    return room > kNegligible && room / 2 > total_of(sizes);
}

bool fits(const SlabLayout& layout, std::span<const size_t> sizes) {
    return std::ranges::equal(sizes, layout.rooms, std::less_equal());
}

/// A buffer that has grown once will probably grow again.
std::vector<size_t> grown(std::vector<size_t> rooms, std::span<const size_t> sizes) {
    constexpr size_t kMostHeadroom = size_t{8} << 20;
    for (size_t index = 0; index < rooms.size(); ++index) {
        if (sizes[index] > rooms[index]) {
            rooms[index] = sizes[index] + std::min(sizes[index] / 4, kMostHeadroom);
        }
    }
    return rooms;
}

std::shared_ptr<const SlabLayout> lay_out(const Plan& plan, std::vector<size_t> rooms) {
    SlabLayout layout{std::move(rooms), std::vector<size_t>(plan.buffers.size())};
    layout.size = MemoryPattern(plan, layout.rooms, {}).place(layout.rooms, layout.offsets);
    return std::make_shared<const SlabLayout>(std::move(layout));
}

}  // namespace

std::shared_ptr<const SlabLayout> SlabLayouts::for_sizes(const Plan& plan, std::span<const size_t> sizes,
                                                         bool keeps_room) {
    const std::lock_guard lock(mutex_);
    for (const std::shared_ptr<const SlabLayout>& known : layouts_) {
        if (keeps_room ? fits(*known, sizes) && !is_wasteful(*known, sizes) : std::ranges::equal(known->rooms, sizes)) {
            return known;
        }
    }
    std::shared_ptr<const SlabLayout> layout;
    if (keeps_room && !layouts_.empty()) {
        layout = lay_out(plan, grown(layouts_.front()->rooms, sizes));
    }
    if (layout == nullptr || is_wasteful(*layout, sizes)) {
        layout = lay_out(plan, {sizes.begin(), sizes.end()});
    }
    layouts_.insert(layouts_.begin(), layout);
    layouts_.resize(std::min(layouts_.size(), kMaxLayouts));
    return layout;
}

}  // namespace sardonyx
