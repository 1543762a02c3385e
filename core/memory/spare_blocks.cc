#include "core/memory/spare_blocks.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/checked_arithmetic.h"

namespace sardonyx {
namespace {

constexpr std::size_t kLeastSize = std::size_t{128} << 10;

/// The system may refuse to map much more than is needed, though it would never be touched.
constexpr std::size_t kMostRoom = std::size_t{16} << 20;

/// Linux allows a process about 65,000 mappings, and a caller may collect any number of outputs.
constexpr std::size_t kMostLoans = 4096;

constinit std::atomic<std::size_t> loan_count = 0;

/// The next power of two, or the next multiple of `kMostRoom`.
std::size_t block_size(std::size_t size) {
    const std::size_t step = std::clamp<std::size_t>(std::bit_floor(size), 1, kMostRoom);
    return checked_add(size, step - 1) / step * step;
}

}  // namespace

SpareBlocks::Loan::Loan(SpareBlocks& lender, std::size_t size)
    : lender_(lender.weak_from_this()), block_(lender.take(block_size(size))) {
    if (block_.empty()) {
        BlocksBySize fresh;
        block_ = fresh.extract(fresh.emplace(block_size(size), Pages(block_size(size), size)));
    }
    ++loan_count;
}

SpareBlocks::Loan::~Loan() {
    --loan_count;
    if (const std::shared_ptr<SpareBlocks> lender = lender_.lock()) {
        lender->give_back(block_);
    }
}

bool SpareBlocks::suit(std::size_t size) {
    return size >= kLeastSize && loan_count < kMostLoans;
}

void SpareBlocks::allow(std::size_t bytes) {
    if (bytes == 0) {
        return;  // Most runs have only small outputs, and their callers should not meet at the lock.
    }
    const std::scoped_lock lock(mutex_);
    limit_ = std::max(limit_, bytes);
}

void SpareBlocks::release() {
    BlocksBySize unwanted;  // Unmapped once the lock is open again.
    const std::scoped_lock lock(mutex_);
    unwanted.swap(blocks_);
    kept_bytes_ = 0;
    limit_ = 0;
}

std::size_t SpareBlocks::kept_bytes() const {
    const std::scoped_lock lock(mutex_);
    return kept_bytes_;
}

/// Empty if none has this size or up to twice it. As many bytes of others are then freed, so that keeping blocks raises
/// no peak.
SpareBlocks::BlocksBySize::node_type SpareBlocks::take(std::size_t size) {
    BlocksBySize unwanted;
    const std::scoped_lock lock(mutex_);
    if (const auto fitting = blocks_.lower_bound(size); fitting != blocks_.end() && fitting->first / 2 <= size) {
        kept_bytes_ -= fitting->first;
        return blocks_.extract(fitting);
    }
    const std::size_t left = kept_bytes_ - std::min(kept_bytes_, size);
    while (kept_bytes_ > left) {
        const auto largest = std::prev(blocks_.end());
        kept_bytes_ -= largest->first;
        unwanted.insert(blocks_.extract(largest));
    }
    return {};
}

/// Leaves the block where it is if there is no room for it.
void SpareBlocks::give_back(BlocksBySize::node_type& block) {
    const std::scoped_lock lock(mutex_);
    if (kept_bytes_ + block.key() <= limit_) {
        kept_bytes_ += block.key();
        blocks_.insert(std::move(block));
    }
}

}  // namespace sardonyx
