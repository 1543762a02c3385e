#include "allocators/weight_store.h"

#include <algorithm>

namespace sardonyx {
namespace {

constexpr std::size_t kSmallestRegion = std::size_t{1} << 20;
constexpr std::size_t kLargestSharedRegion = std::size_t{256} << 20;

}  // namespace

std::span<std::byte> WeightStore::allocate_bytes(std::size_t size) {
    const std::size_t padded_size = aligned_size(std::max<std::size_t>(size, 1));
    if (padded_size > unused_.size()) {
        // Untouched pages cost nothing, and few regions mean few part-filled huge pages.
        const std::size_t usual_size = std::clamp(16 * used_, kSmallestRegion, kLargestSharedRegion);
        unused_ = regions_.emplace_back(std::max(padded_size, usual_size)).bytes();
    }
    const std::span<std::byte> block = unused_.first(size);
    unused_ = unused_.subspan(padded_size);
    used_ += padded_size;
    return block;
}

}  // namespace sardonyx
