#include "allocators/weight_store.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "core/io/mapped_file.h"

namespace sardonyx {

struct WeightBlock {
    WeightBlock(std::shared_ptr<Pages> pages, std::span<std::byte> part) : region(std::move(pages)), bytes(part) {}
    WeightBlock(const WeightBlock&) = delete;
    WeightBlock& operator=(const WeightBlock&) = delete;

    /// A neighbour that another session shares may keep the region for much longer.
    ~WeightBlock() { Pages::discard(bytes); }

    std::shared_ptr<Pages> region;
    std::span<std::byte> bytes;
};

namespace {

constexpr std::size_t kSmallestRegion = std::size_t{1} << 20;
constexpr std::size_t kLargestSharedRegion = std::size_t{256} << 20;
constexpr std::size_t kCopiedPart = std::size_t{2} << 20;

/// Bounds the work for a file whose many weights differ only where the fingerprint does not look.
constexpr std::size_t kMaxLookalikes = 64;

/// From a few samples, so that a first session does not pay for reading all of its weights again.
std::size_t fingerprint(std::span<const std::byte> contents) {
    constexpr std::size_t kSamples = 16;
    constexpr std::size_t kMultiplier = 1'000'003;
    const std::string_view text(reinterpret_cast<const char*>(contents.data()), contents.size());
    std::size_t hash = text.size();
    for (std::size_t start = 0; start < text.size(); start += std::max(text.size() / kSamples, kAlignment)) {
        hash = hash * kMultiplier + std::hash<std::string_view>()(text.substr(start, kAlignment));
    }
    return hash;
}

}  // namespace

std::shared_ptr<const WeightBlock> WeightIndex::find(std::span<const std::byte> contents) const {
    const auto* lookalikes = by_fingerprint_.find(fingerprint(contents));
    if (lookalikes == nullptr) {
        return nullptr;
    }
    std::size_t compared = 0;
    for (auto entry = lookalikes->rbegin(); entry != lookalikes->rend() && compared < kMaxLookalikes; ++entry) {
        std::shared_ptr<const WeightBlock> block = entry->lock();
        if (block != nullptr && block->bytes.size() == contents.size()) {
            if (std::memcmp(block->bytes.data(), contents.data(), contents.size()) == 0) {
                return block;
            }
            ++compared;
        }
    }
    return nullptr;
}

void WeightIndex::insert(const std::shared_ptr<const WeightBlock>& block) {
    if (size_ > 2 * size_after_pruning_) {
        prune();
    }
    by_fingerprint_[fingerprint(block->bytes)].push_back(block);
    ++size_;
}

void WeightIndex::prune() {
    Table living;
    std::size_t count = 0;
    for (const auto& [key, lookalikes] : by_fingerprint_.entries()) {
        for (const std::weak_ptr<const WeightBlock>& block : lookalikes) {
            if (!block.expired()) {
                living[key].push_back(block);
                ++count;
            }
        }
    }
    by_fingerprint_ = std::move(living);
    size_ = size_after_pruning_ = count;
}

const std::byte* WeightStore::add(std::size_t size, FunctionRef<void(void*)> fill) {
    const std::size_t padded_size = aligned_size(std::max<std::size_t>(size, 1));
    if (padded_size > unused_.size()) {
        // Untouched pages cost nothing, and few regions mean few part-filled huge pages.
        const std::size_t usual_size = std::clamp(16 * used_, kSmallestRegion, kLargestSharedRegion);
        region_ = std::make_shared<Pages>(std::max(padded_size, usual_size));
        unused_ = region_->bytes();
    }
    const std::span<std::byte> contents = unused_.first(size);
    fill(contents.data());

    const std::lock_guard lock(index_->mutex_);
    if (const std::byte* shared = share_equal(contents)) {
        Pages::zero(contents);
        return shared;
    }
    index_->insert(blocks_.emplace_back(std::make_shared<const WeightBlock>(region_, contents)));
    unused_ = unused_.subspan(padded_size);
    used_ += padded_size;
    return contents.data();
}

const std::byte* WeightStore::add_copy(std::span<const std::byte> contents, const std::shared_ptr<const void>& owner) {
    if (const std::lock_guard lock(index_->mutex_); const std::byte* shared = share_equal(contents)) {
        return shared;
    }
    return add(contents.size(), [&](void* memory) {
        for (std::size_t done = 0; done < contents.size(); done += kCopiedPart) {
            const std::span<const std::byte> part =
                contents.subspan(done, std::min(kCopiedPart, contents.size() - done));
            std::memcpy(static_cast<std::byte*>(memory) + done, part.data(), part.size());
            if (contents.size() > kCopiedPart) {
                MappedFile::release_leased_pages(owner, part);
            }
        }
    });
}

const std::byte* WeightStore::share_equal(std::span<const std::byte> contents) {
    std::shared_ptr<const WeightBlock> equal = index_->find(contents);
    return equal != nullptr ? blocks_.emplace_back(std::move(equal))->bytes.data() : nullptr;
}

}  // namespace sardonyx
