#include "runtime/planning/segments.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <ranges>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace sardonyx {
namespace {

using Positions = std::unordered_map<const Edge*, size_t>;
using Homes = std::unordered_map<const Node*, const Segment*>;

/// Whether a plan has to know the elements of an input.
bool plan_reads(const Instruction& instruction, size_t index) {
    const Operator& op = instruction.node->op();
    return op.input_rule(index).decides_shape || (instruction.at_plan_time && !op.reads_only_shape);
}

/// A few integers, such as a total length or a loop's iteration number, which a plan can take as symbols.
bool holds_counts(const Edge* edge) {
    const Facts& facts = edge->facts;
    if ((facts.type != ElementType::kInt64 && facts.type != ElementType::kInt32) || !facts.shape) {
        return false;
    }
    const Dim count = product(*facts.shape);
    return facts.shape->size() <= 1 && count.is_constant() && std::cmp_less_equal(count.value(), kMaxRank);
}

/// Only nodes whose shape functions follow symbols, because any other would tie the plan to the numbers.
bool passes_counts_on(const Node& node) {
    constexpr std::array<std::string_view, 7> kOperators{"Add",     "Cast", "Concat",   "Reshape",
                                                         "Squeeze", "Sub",  "Unsqueeze"};
    return std::ranges::count(kOperators, node.op().name) > 0 && holds_counts(node.output());
}

std::deque<Segment> group(std::span<const Instruction* const> instructions) {
    std::deque<Segment> segments;
    std::unordered_set<const Node*> computed_at_run_time;
    for (const Instruction* instruction : instructions) {
        const Node& node = *instruction->node;
        bool must_wait = segments.empty() || segments.back().is_eager() || node.op().eager;
        if (!must_wait && !instruction->at_plan_time && !computed_at_run_time.empty()) {
            must_wait = instruction->device != segments.back().device;
        }
        for (size_t index = 0; index < node.inputs().size() && !must_wait; ++index) {
            must_wait = node.input(index) != nullptr && plan_reads(*instruction, index) &&
                        computed_at_run_time.contains(node.input(index)->producer());
        }
        if (must_wait) {
            segments.emplace_back();
            // A new set, because clearing one takes as long as its largest size ever was.
            computed_at_run_time = std::unordered_set<const Node*>();
        }
        if (!instruction->at_plan_time) {
            computed_at_run_time.insert(&node);
            segments.back().device = instruction->device;
        }
        segments.back().instructions.push_back(instruction);
    }
    return segments;
}

ValueSource source_of(const Edge* edge, const Positions& positions) {
    if (edge == nullptr) {
        return {};
    }
    if (const auto known = positions.find(edge); known != positions.end()) {
        return {known->second};
    }
    // A constant that a kernel has packed has no elements left.
    return {.constant = edge->is_constant() ? edge->constant() : Value()};
}

std::optional<size_t> position_of(const Edge* edge, const Positions& positions) {
    const auto found = positions.find(edge);
    return found != positions.end() ? std::optional(found->second) : std::nullopt;
}

void connect_eager(Segment& segment, const Positions& positions, const Positions& result_positions) {
    const Node& node = *segment.instructions.front()->node;
    for (const Edge* input : node.inputs()) {
        segment.inputs.push_back({.edge = input, .source = source_of(input, positions), .is_read = true});
    }
    segment.is_control_flow = is_control_flow(node);
    for (const Edge* output : node.outputs()) {
        segment.outputs.push_back(output);
        segment.output_uses.push_back({position_of(output, result_positions)});
    }
}

void connect_inputs(Segment& segment, const Positions& positions) {
    Positions listed;
    for (const Instruction* instruction : segment.instructions) {
        const Node& node = *instruction->node;
        for (size_t index = 0; index < node.inputs().size(); ++index) {
            if (const auto known = positions.find(node.input(index)); known != positions.end()) {
                const auto [entry, is_new] = listed.emplace(known->first, segment.inputs.size());
                if (is_new) {
                    segment.inputs.push_back({known->first, {known->second}});
                }
                segment.inputs[entry->second].by_value |= plan_reads(*instruction, index);
                segment.inputs[entry->second].is_read |= !node.op().reads_only_shape;
            }
        }
    }
}

/// Lists the edges that are results or that another segment reads.
void connect_outputs(Segment& segment, const Homes& homes, const Positions& result_positions) {
    for (const Instruction* instruction : segment.instructions) {
        for (const Edge* output : instruction->node->outputs()) {
            const Segment::OutputUse use{position_of(output, result_positions)};
            bool is_read_elsewhere = false;
            for (const Use& reader : output->uses()) {
                if (const auto home = homes.find(reader.node); home != homes.end() && home->second != &segment) {
                    is_read_elsewhere = true;
                }
            }
            if (use.result || is_read_elsewhere) {
                segment.outputs.push_back(output);
                segment.output_uses.push_back(use);
            }
        }
    }
}

void find_readers(SegmentedGraph& graph, const Positions& positions) {
    graph.readers.resize(positions.size());
    for (const Segment& segment : graph.segments) {
        for (const Segment::Input& input : segment.inputs) {
            if (!input.source.position || !(input.is_read || input.by_value)) {
                continue;
            }
            Readers& readers = graph.readers[*input.source.position];
            if (segment.is_control_flow) {
                readers.control_flow = true;
            } else if (input.by_value || segment.is_eager() || segment.device == nullptr) {
                readers.on_host = true;
            } else if (readers.device == nullptr) {
                readers.device = segment.device;
            }
        }
    }
    for (Segment& segment : graph.segments) {
        for (size_t index = 0; index < segment.output_uses.size(); ++index) {
            segment.output_uses[index].readers = graph.readers[positions.at(segment.outputs[index])];
        }
    }
}

void mark_last_reads(SegmentedGraph& graph, size_t value_count) {
    std::vector<bool> needed_later(value_count);
    for (const ValueSource& result : graph.results) {
        if (result.position) {
            needed_later[*result.position] = true;
        }
    }
    for (Segment& segment : graph.segments | std::views::reverse) {
        for (const Segment::Input& input : segment.inputs) {
            if (input.source.position && !needed_later[*input.source.position]) {
                needed_later[*input.source.position] = true;
                segment.last_needed.push_back(*input.source.position);
            }
        }
    }
}

}  // namespace

std::unordered_set<const Node*> find_plan_time_nodes(const Graph& graph) {
    std::unordered_set<const Edge*> from_counts;
    std::ranges::copy_if(graph.inputs(), std::inserter(from_counts, from_counts.end()), holds_counts);
    std::unordered_set<const Node*> known;
    for (const Node& node : graph.nodes()) {
        const auto is_from_counts = [&](const Edge* edge) { return from_counts.contains(edge); };
        const auto is_known = [&](const Edge* edge) {
            return edge == nullptr || edge->is_constant() || known.contains(edge->producer()) || is_from_counts(edge);
        };
        const bool reads_counts = !node.op().reads_only_shape && std::ranges::any_of(node.inputs(), is_from_counts);
        const bool can_run_early = reads_counts ? passes_counts_on(node) : node.op().can_run_early();
        if (node.op().reads_only_shape || (can_run_early && std::ranges::all_of(node.inputs(), is_known))) {
            known.insert(&node);
            if (reads_counts) {
                from_counts.insert(node.output());
            }
        }
    }
    std::unordered_set<const Node*> needed;
    for (const Node& node : graph.nodes() | std::views::reverse) {
        if (node.op().reads_only_shape) {
            needed.insert(&node);
            continue;
        }
        for (size_t index = 0; index < node.inputs().size(); ++index) {
            const Node* producer = node.input(index) != nullptr ? node.input(index)->producer() : nullptr;
            if ((needed.contains(&node) || node.op().input_rule(index).decides_shape) && known.contains(producer)) {
                needed.insert(producer);
            }
        }
    }
    return needed;
}

std::vector<const Instruction*> needed_for(std::span<const Instruction> instructions, std::span<Edge* const> results) {
    std::unordered_set<const Edge*> wanted(results.begin(), results.end());
    std::vector<const Instruction*> needed;
    for (const Instruction& instruction : instructions | std::views::reverse) {
        const Node& node = *instruction.node;
        if (std::ranges::any_of(node.outputs(), [&](const Edge* output) { return wanted.contains(output); })) {
            wanted.insert(node.inputs().begin(), node.inputs().end());
            needed.push_back(&instruction);
        }
    }
    std::ranges::reverse(needed);
    return needed;
}

SegmentedGraph divide_into_segments(const Graph& graph, std::span<const Instruction* const> instructions,
                                    std::span<Edge* const> results) {
    SegmentedGraph divided{group(instructions)};
    Homes homes;
    for (const Segment& segment : divided.segments) {
        for (const Instruction* instruction : segment.instructions) {
            homes.emplace(instruction->node, &segment);
        }
    }
    Positions result_positions;
    for (size_t index = 0; index < results.size(); ++index) {
        result_positions.emplace(results[index], index);
    }
    Positions positions;
    for (const Edge* input : graph.inputs()) {
        positions.emplace(input, positions.size());
    }
    for (Segment& segment : divided.segments) {
        if (segment.is_eager()) {
            connect_eager(segment, positions, result_positions);
        } else {
            connect_inputs(segment, positions);
            connect_outputs(segment, homes, result_positions);
        }
        for (const Edge* output : segment.outputs) {
            positions.emplace(output, positions.size());
        }
    }
    for (const Edge* result : results) {
        divided.results.push_back(source_of(result, positions));
    }
    find_readers(divided, positions);
    mark_last_reads(divided, positions.size());
    return divided;
}

}  // namespace sardonyx
