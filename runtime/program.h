#pragma once

#include <deque>
#include <vector>

#include "allocators/weight_store.h"
#include "providers/provider.h"
#include "runtime/instruction.h"
#include "runtime/plan_cache.h"

namespace sardonyx {

/// Instructions that can be planned together, because their inputs decide all of their shapes. Most models are one
/// segment. Another begins where a shape depends on data.
struct Segment {
    struct Input {
        const Edge* edge;
        size_t source;  ///< A position in a run's list of tensors.
        bool by_value;  ///< Whether plans depend on its elements.
    };

    std::vector<Instruction> instructions;
    std::vector<Input> inputs;
    std::vector<const Edge*> outputs;
    mutable PlanCache plans;
};

/// A graph that is bound to kernels and owns its weights. It never changes, and no longer refers to the model's file.
///
/// A run keeps one list of tensors: the graph's inputs, and then the outputs of each segment in turn.
class Program {
public:
    Program(Graph graph, const Provider& provider, ThreadPool& pool);

    /// Where an output of the graph comes from: a position in a run's list, or a constant.
    struct Result {
        size_t source = 0;
        std::optional<Tensor> constant;
    };

    [[nodiscard]] const std::deque<Segment>& segments() const { return segments_; }
    [[nodiscard]] const std::vector<Result>& results() const { return results_; }

private:
    std::vector<Instruction> bind(const Provider& provider, ThreadPool& pool);
    void divide_into_segments(std::vector<Instruction> instructions);
    void connect_segments();

    Graph graph_;
    WeightStore weights_;
    std::deque<Segment> segments_;
    std::vector<Result> results_;
};

}  // namespace sardonyx
