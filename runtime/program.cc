#include "runtime/program.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "runtime/evaluation.h"

namespace sardonyx {
namespace {

/// Calls `visit(index, edge)` for each input that is not omitted.
template <typename Visitor>
void for_each_input(const Node& node, const Visitor& visit) {
    for (size_t index = 0; index < node.inputs().size(); ++index) {
        if (Edge* input = node.input(index)) {
            visit(index, *input);
        }
    }
}

/// The nodes whose results follow from shapes and constants alone, and are needed to decide a shape.
std::unordered_set<const Node*> find_plan_time_nodes(const Graph& graph) {
    std::unordered_set<const Node*> from_shapes;
    for (const Node& node : graph.nodes()) {
        const auto is_known = [&](const Edge* edge) {
            return edge == nullptr || edge->is_constant() || from_shapes.contains(edge->producer());
        };
        if (node.op().reads_only_shape || std::ranges::all_of(node.inputs(), is_known)) {
            from_shapes.insert(&node);
        }
    }
    std::unordered_set<const Node*> needed;
    for (const Node& node : graph.nodes() | std::views::reverse) {
        if (node.op().reads_only_shape) {
            needed.insert(&node);
            continue;
        }
        const bool is_needed = needed.contains(&node);
        for_each_input(node, [&](size_t index, const Edge& input) {
            if ((is_needed || node.op().parameter(index).decides_shape) && from_shapes.contains(input.producer())) {
                needed.insert(input.producer());
            }
        });
    }
    return needed;
}

/// Whether a plan has to know the elements of an input.
bool plan_reads(const Instruction& instruction, size_t index) {
    const Operator& op = instruction.node->op();
    return op.parameter(index).decides_shape || (instruction.at_plan_time && !op.reads_only_shape);
}

bool run_reads(const Instruction& instruction, size_t index) {
    return !instruction.node->op().reads_only_shape &&
           (instruction.kernel.inputs.empty() || instruction.kernel.input(index).kind != Access::Kind::kUnread);
}

void add_segment_input(Segment& segment, const Segment::Input& input) {
    const auto known = std::ranges::find(segment.inputs, input.edge, &Segment::Input::edge);
    if (known == segment.inputs.end()) {
        segment.inputs.push_back(input);
    } else {
        known->by_value |= input.by_value;
    }
}

Tensor stored_copy(const Tensor& tensor, WeightStore& store) {
    if (tensor.type() == ElementType::kString || tensor.byte_size() == 0) {
        return tensor.clone();
    }
    const std::span<std::byte> bytes = store.allocate_bytes(tensor.byte_size());
    std::memcpy(bytes.data(), tensor.data(), bytes.size());
    return Tensor::borrow(tensor.type(), tensor.shape(), static_cast<const void*>(bytes.data()), bytes.size());
}

}  // namespace

Program::Program(Graph graph, const Provider& provider, ThreadPool& pool) : graph_(std::move(graph)) {
    for (const Edge* output : graph_.outputs()) {
        results_.push_back(
            {.constant = output->is_constant() ? std::optional(output->constant().clone()) : std::nullopt});
    }
    graph_.release_unread_constants();
    divide_into_segments(bind(provider, pool));
    connect_segments();
}

/// Each constant is packed or copied, and gives up its pages of the file, before the next is touched.
std::vector<Instruction> Program::bind(const Provider& provider, ThreadPool& pool) {
    const std::unordered_set<const Node*> plan_time_nodes = find_plan_time_nodes(graph_);
    const ThreadPool::StayAwake awake(pool);
    WeightPacker packer(weights_, pool);
    std::vector<size_t> bound_uses(graph_.edge_count());
    std::vector<bool> is_stored(graph_.edge_count());

    std::vector<Instruction> instructions;
    for (const Node& node : graph_.nodes()) {
        const bool at_plan_time = plan_time_nodes.contains(&node);
        Instruction& instruction =
            instructions.emplace_back(make_instruction(node, provider, at_plan_time ? nullptr : &packer));
        instruction.at_plan_time = at_plan_time;
        for_each_input(node, [&](size_t index, Edge& input) {
            if (input.is_constant() && run_reads(instruction, index) && !is_stored[input.id()]) {
                input.facts.constant = stored_copy(input.constant(), weights_);
                is_stored[input.id()] = true;
            }
            if (++bound_uses[input.id()] == input.uses().size() && !is_stored[input.id()]) {
                input.facts.constant.reset();
            }
        });
    }
    return instructions;
}

void Program::divide_into_segments(std::vector<Instruction> instructions) {
    std::unordered_set<const Node*> computed_at_run_time;
    for (Instruction& instruction : instructions) {
        bool must_wait = segments_.empty();
        for_each_input(*instruction.node, [&](size_t index, const Edge& input) {
            must_wait |= plan_reads(instruction, index) && computed_at_run_time.contains(input.producer());
        });
        if (must_wait) {
            segments_.emplace_back();
            computed_at_run_time = {};
        }
        if (!instruction.at_plan_time) {
            computed_at_run_time.insert(instruction.node);
        }
        segments_.back().instructions.push_back(std::move(instruction));
    }
}

void Program::connect_segments() {
    std::unordered_map<const Node*, const Segment*> homes;
    for (const Segment& segment : segments_) {
        for (const Instruction& instruction : segment.instructions) {
            homes.emplace(instruction.node, &segment);
        }
    }
    std::unordered_map<const Edge*, size_t> sources;
    for (const Edge* input : graph_.inputs()) {
        sources.emplace(input, sources.size());
    }

    for (Segment& segment : segments_) {
        const auto is_elsewhere = [&](const Use& use) { return homes.at(use.node) != &segment; };
        for (const Instruction& instruction : segment.instructions) {
            for_each_input(*instruction.node, [&](size_t index, const Edge& edge) {
                if (sources.contains(&edge)) {
                    add_segment_input(segment, {&edge, sources.at(&edge), plan_reads(instruction, index)});
                }
            });
            for (const Edge* output : instruction.node->outputs()) {
                if (output->is_graph_output() || std::ranges::any_of(output->uses(), is_elsewhere)) {
                    segment.outputs.push_back(output);
                }
            }
        }
        for (const Edge* output : segment.outputs) {
            sources.emplace(output, sources.size());
        }
    }

    for (size_t index = 0; index < results_.size(); ++index) {
        if (!results_[index].constant) {
            results_[index].source = sources.at(graph_.outputs()[index]);
        }
    }
}

}  // namespace sardonyx
