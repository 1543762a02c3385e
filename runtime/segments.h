#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <unordered_set>
#include <vector>

#include "runtime/executor.h"
#include "runtime/instruction.h"
#include "runtime/plan_cache.h"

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

/// Instructions that can be planned together, because their inputs decide all of their shapes. Most models are one
/// segment. Another begins where a shape depends on data, and an eager instruction is a segment by itself.
struct Segment {
    struct Input {
        const Edge* edge;
        ValueSource source;
        bool by_value = false;  ///< Whether plans depend on its elements.
    };

    std::vector<Instruction> instructions;
    std::vector<Input> inputs;  ///< Of an eager instruction, its own in order.
    std::vector<const Edge*> outputs;
    std::vector<size_t> last_needed;  ///< The positions of values that nothing later reads.
    mutable PlanCache plans;

    [[nodiscard]] bool is_eager() const { return instructions.front().node->op().eager; }
};

struct SegmentedGraph {
    std::deque<Segment> segments;
    std::vector<ValueSource> results;
};

/// The nodes whose results follow from shapes and constants alone, and are needed to decide a shape.
std::unordered_set<const Node*> find_plan_time_nodes(const Graph& graph);

/// There is one instruction for each of the graph's nodes.
SegmentedGraph divide_into_segments(const Graph& graph, std::vector<Instruction> instructions);

}  // namespace sardonyx
