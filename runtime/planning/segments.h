#pragma once

#include <deque>
#include <optional>
#include <unordered_set>
#include <vector>

#include "runtime/placement/instruction.h"
#include "runtime/planning/plan_cache.h"

// A run keeps one list of values: the graph's inputs, and then the outputs of each segment in turn.

namespace sardonyx {

/// Where a run finds a value: at a position in its list, or else in `constant`, which is empty for an omitted input.
struct ValueSource {
    std::optional<size_t> position;
    Value constant;

    [[nodiscard]] const Value& in(const std::vector<Value>& values) const {
        return position ? values[*position] : constant;
    }
};

/// Who reads a value's elements.
struct Readers {
    bool on_host = false;
    DeviceContext* device = nullptr;  ///< The first. Any other gets the value through the host.
    bool control_flow = false;        ///< Which takes it wherever it lies.

    [[nodiscard]] bool exist() const { return on_host || device != nullptr || control_flow; }
};

/// Instructions that can be planned together, because their inputs decide all of their shapes and they work in the same
/// memory. Most models are one segment. Another begins where a shape depends on data or the device changes, and an
/// eager instruction is a segment by itself.
struct Segment {
    struct Input {
        const Edge* edge;
        ValueSource source;
        bool by_value = false;  ///< Whether plans depend on its elements.
        bool is_read = false;   ///< Whether anything needs more than its shape.
    };

    /// What becomes of an output.
    struct OutputUse {
        std::optional<size_t> result;  ///< Its position among the results of the run.
        Readers readers;
    };

    std::vector<const Instruction*> instructions;
    DeviceContext* device = nullptr;
    bool is_control_flow = false;
    std::vector<Input> inputs;  ///< Of an eager instruction, its own in order.
    std::vector<const Edge*> outputs;
    std::vector<OutputUse> output_uses;
    std::vector<size_t> last_needed;  ///< The positions of values that nothing later reads.
    mutable PlanCache plans;

    [[nodiscard]] bool is_eager() const { return instructions.front()->node->op().eager; }
};

struct SegmentedGraph {
    std::deque<Segment> segments;
    std::vector<ValueSource> results;
    std::vector<Readers> readers;  ///< For each position in the run's list.
};

/// The nodes whose results follow from shapes, constants and inputs of a few integers, and are needed to decide a
/// shape.
std::unordered_set<const Node*> find_plan_time_nodes(const Graph& graph);

/// Those of a graph's instructions that `results` depend on, in order.
std::vector<const Instruction*> needed_for(std::span<const Instruction> instructions, std::span<Edge* const> results);

/// `instructions` must include all that `results` depend on.
SegmentedGraph divide_into_segments(const Graph& graph, std::span<const Instruction* const> instructions,
                                    std::span<Edge* const> results);

}  // namespace sardonyx
