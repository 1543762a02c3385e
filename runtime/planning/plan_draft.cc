#include "runtime/planning/plan_draft.h"

#include <algorithm>
#include <string_view>

#include "core/fail.h"
#include "runtime/planning/segments.h"

namespace sardonyx {
namespace {

/// A model may begin with this many steps that all change, such as those of a mask.
constexpr size_t kLeadingSteps = 32;

/// A decoder that has seen nothing but prompts plans this many tokens from the start, at worst.
constexpr int kLongestPause = 15;

}  // namespace

const Plan* PlanDraft::plan_for(const PlanKey& key) const {
    return planner_ && key == key_ ? &planner_->writer().plan() : nullptr;
}

bool PlanDraft::has_recurred(const PlanKey& key) {
    const size_t hash = std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), key.size()});
    if (std::ranges::find(missed_hashes_, hash) != missed_hashes_.end()) {
        return true;
    }
    if (missed_hashes_.size() == PlanCache::kCapacity) {
        missed_hashes_.pop_front();
    }
    missed_hashes_.push_back(hash);
    return false;
}

const Plan& PlanDraft::write(const Segment& segment, std::span<const Tensor> inputs, const PlanKey& key,
                             ThreadPool& pool, ExecutionMode mode) {
    planner_.reset();
    starts_.clear();
    Planner planner(pool, segment.device);
    planner.reserve(segment.instructions.size());
    for (size_t index = 0; index < inputs.size(); ++index) {
        starts_.push_back(planner.writer().position());
        planner.add_input(index, *segment.inputs[index].edge, inputs[index], segment.inputs[index].by_value);
    }
    for (const Instruction* instruction : segment.instructions) {
        starts_.push_back(planner.writer().position());
        planner.add(*instruction);
    }
    for (size_t index = 0; index < segment.outputs.size(); ++index) {
        starts_.push_back(planner.writer().position());
        planner.set_output(index, *segment.outputs[index]);
    }
    starts_.push_back(planner.writer().position());
    planner.complete(mode);
    key_ = key;
    return planner_.emplace(std::move(planner)).writer().plan();
}

bool PlanDraft::take_turn() {
    if (turns_to_skip_ == 0) {
        return true;
    }
    --turns_to_skip_;
    return false;
}

Plan PlanDraft::release() {
    Plan plan = std::move(planner_.value().writer().plan());
    planner_.reset();
    return plan;
}

const Plan* PlanDraft::revise(const Segment& segment, std::span<const Tensor> inputs, const PlanKey& key) {
    Planner& planner = planner_.value();
    try {
        revise_steps(planner, segment, inputs);
        planner.make_room();
        key_ = key;
        next_pause_ = 0;
        return &planner.writer().plan();
    } catch (const std::exception&) {
        planner_.reset();  // If the shapes are at fault, planning from the start reports it.
        turns_to_skip_ = next_pause_;
        next_pause_ = std::min(2 * next_pause_ + 1, kLongestPause);
        return nullptr;
    }
}

void PlanDraft::mark_readers(Planner& planner) {
    planner.take_changes([&](const Edge& edge) {
        for (const Use& use : edge.uses()) {
            if (const auto reader = instruction_of_.find(use.node); reader != instruction_of_.end()) {
                is_stale_[reader->second] = true;
            }
        }
    });
}

void PlanDraft::revise_steps(Planner& planner, const Segment& segment, std::span<const Tensor> inputs) {
    const std::vector<const Instruction*>& instructions = segment.instructions;
    for (size_t index = instruction_of_.size(); index < instructions.size(); ++index) {
        instruction_of_.emplace(instructions[index]->node, index);
    }
    is_stale_.assign(instructions.size(), false);
    PlanWriter& writer = planner.writer();
    const auto redo = [&](size_t item, FunctionRef<void()> plan_item) {
        writer.rewind(starts_[item]);
        plan_item();
        writer.require_at(starts_[item + 1]);
        mark_readers(planner);
    };
    for (size_t index = 0; index < inputs.size(); ++index) {
        redo(index, [&] {
            planner.add_input(index, *segment.inputs[index].edge, inputs[index], segment.inputs[index].by_value);
        });
    }
    // Scheduling and offsets are kept, and would suit a plan badly once most of its steps had changed.
    size_t revised_steps = 0;
    for (size_t index = 0; index < instructions.size(); ++index) {
        if (is_stale_[index]) {
            const size_t item = inputs.size() + index;
            revised_steps += starts_[item + 1].step - starts_[item].step;
            const size_t limit = std::min(kLeadingSteps + starts_[item].step / 2, starts_.back().step / 2);
            require(revised_steps <= limit, "most steps change");
            redo(item, [&] { planner.add(*instructions[index]); });
        }
    }
    // All of them, because the buffer under an unchanged view may have grown.
    for (size_t index = 0; index < segment.outputs.size(); ++index) {
        redo(inputs.size() + instructions.size() + index, [&] { planner.set_output(index, *segment.outputs[index]); });
    }
}

}  // namespace sardonyx
