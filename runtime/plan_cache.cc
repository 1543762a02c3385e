#include "runtime/plan_cache.h"

#include <algorithm>

namespace sardonyx {
namespace {

constexpr size_t kCapacity = 16;

}  // namespace

std::shared_ptr<const Plan> PlanCache::find(const PlanKey& key) {
    const std::lock_guard lock(mutex_);
    const auto entry = std::ranges::find(entries_, key, &Entry::key);
    if (entry == entries_.end()) {
        return nullptr;
    }
    std::rotate(entries_.begin(), entry, entry + 1);
    return entries_.front().plan;
}

void PlanCache::insert(const PlanKey& key, std::shared_ptr<const Plan> plan) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() == kCapacity) {
        entries_.pop_back();
    }
    entries_.insert(entries_.begin(), {key, std::move(plan)});
}

}  // namespace sardonyx
