#include "runtime/planning/large_plans.h"

#include <algorithm>

namespace sardonyx {
namespace {

constexpr size_t kMostTableBytes = size_t{32} << 20;

/// Kept tables come on top of what a run may hold, so they get only a small share of a limit.
constexpr size_t kSharesOfALimit = 8;

}  // namespace

LargePlans::LargePlans(size_t memory_limit)
    : is_limited_(memory_limit > 0),
      budget_(is_limited_ ? std::min(memory_limit / kSharesOfALimit, kMostTableBytes) : kMostTableBytes) {}

bool LargePlans::are_large(size_t table_bytes, size_t instructions) {
    // An instruction that computes a shape leaves a tensor of a few hundred bytes.
    constexpr size_t kBytesPerPlan = 16384;
    constexpr size_t kBytesPerInstruction = 1024;
    return table_bytes > kBytesPerPlan + kBytesPerInstruction * instructions;
}

void LargePlans::keep(std::shared_ptr<const SizedPlan> plan, size_t table_bytes) {
    if (is_limited_ && table_bytes > budget_) {
        return;
    }
    std::deque<Entry> dropped;  // Destroying a plan may take other locks, so that comes after this one is released.
    const std::lock_guard lock(mutex_);
    while (!entries_.empty() && total_bytes_ + table_bytes > budget_) {
        dropped.push_back(entries_.front());
        total_bytes_ -= entries_.front().table_bytes;
        entries_.pop_front();
    }
    entries_.push_back({std::move(plan), table_bytes});
    total_bytes_ += table_bytes;
}

void LargePlans::release() {
    std::deque<Entry> dropped;
    const std::lock_guard lock(mutex_);
    dropped.swap(entries_);
    total_bytes_ = 0;
}

}  // namespace sardonyx
