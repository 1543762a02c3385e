#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/plan.h"

namespace sardonyx {

/// The shapes of a segment's inputs, and the elements of those that decide shapes.
using PlanKey = std::vector<std::byte>;

/// The plans that were used most recently. Any thread may use it.
class PlanCache {
public:
    /// Null if there is none.
    std::shared_ptr<const Plan> find(const PlanKey& key);

    void insert(const PlanKey& key, std::shared_ptr<const Plan> plan);

private:
    struct Entry {
        PlanKey key;
        std::shared_ptr<const Plan> plan;
    };

    std::mutex mutex_;
    std::vector<Entry> entries_;  // The most recent first.
};

}  // namespace sardonyx
