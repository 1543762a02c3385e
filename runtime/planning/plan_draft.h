#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "runtime/planning/planner.h"

namespace sardonyx {

struct Segment;

/// A plan that is kept with its planner, so that it can be revised for shapes that change only a few of its steps. That
/// is what each token of a decoder does. One run at a time uses a draft.
class PlanDraft {
public:
    /// Null unless the draft is the plan for this key.
    [[nodiscard]] const Plan* plan_for(const PlanKey& key) const;

    /// Whether a key has missed the cache lately, so that it is worth a place there. It is noted for next time.
    bool has_recurred(const PlanKey& key);

    [[nodiscard]] bool is_empty() const { return !planner_; }

    /// Plans from the start.
    const Plan& write(const Segment& segment, std::span<const Tensor> inputs, const PlanKey& key, ThreadPool& pool,
                      ExecutionMode mode);

    /// Whether the plan just written should stay here to be revised. After failures in a row, as an encoder's lengths
    /// cause, it says no to the next few.
    bool take_turn();

    /// Gives up the plan, and leaves the draft empty.
    Plan release();

    /// Null, with the draft left empty, if the shapes need other steps, change most of them, or do not fit.
    const Plan* revise(const Segment& segment, std::span<const Tensor> inputs, const PlanKey& key);

    void clear() {}  // A draft outlives the run that borrowed it.

private:
    void revise_steps(Planner& planner, const Segment& segment, std::span<const Tensor> inputs);
    void mark_readers(Planner& planner);

    std::optional<Planner> planner_;
    PlanKey key_;

    /// Where the planning of each input, instruction and output began, in that order, and where the last ended.
    std::vector<PlanWriter::Position> starts_;

    std::unordered_map<const Node*, size_t> instruction_of_;
    std::vector<bool> is_stale_;  // For each instruction.
    std::deque<size_t> missed_hashes_;
    int turns_to_skip_ = 0;
    int next_pause_ = 0;  // The turns that one more failure will cost.
};

}  // namespace sardonyx
