#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "core/memory/recycler.h"
#include "runtime/execution/execution_context.h"
#include "runtime/planning/sized_plan.h"

namespace sardonyx {

struct Segment;

/// The shapes of a segment's inputs, and the elements of those that decide shapes.
using PlanKey = std::vector<std::byte>;

/// A segment's plans. Any thread may use it.
///
/// Sizes that come again get a sized plan of their own, which all runs share. Sizes that are only passing, as those of
/// a decoder's tokens are, take turns in one that the run has to itself.
class PlanCache {
public:
    /// Calls `run` with a plan that has the sizes of `inputs`. `key` is working space.
    void with_plan(const Segment& segment, std::span<const Tensor> inputs, PlanKey& key,
                   const ExecutionContext& context, FunctionRef<void(const SizedPlan&)> run);

private:
    struct Passing {
        std::shared_ptr<SizedPlan> plan;
        std::optional<PlanKey> key;
        std::deque<size_t> missed_hashes;
        std::vector<int64_t> values;

        /// Whether a key has been missed lately. It is noted for next time.
        bool has_recurred(const PlanKey& missed);

        void clear() {}  // It outlives the run that borrowed it.
    };

    std::shared_ptr<const SizedPlan> after_miss(const Segment& segment, std::span<const Tensor> inputs,
                                                const PlanKey& key, Passing& own, const ExecutionContext& context);
    std::shared_ptr<SizedPlan> size_known_plan(std::span<const Tensor> inputs, std::vector<int64_t>& values,
                                               int threads);

    RecentCache<const Plan*, const Plan> plans_;
    RecentCache<PlanKey, const SizedPlan> shared_;
    Recycler<Passing> passing_;
};

/// Plans a segment from the start.
std::unique_ptr<SizedPlan> make_plan(const Segment& segment, std::span<const Tensor> inputs, ThreadPool& pool,
                                     ExecutionMode mode);

}  // namespace sardonyx
