#include "runtime/program.h"

#include <fmt/format.h>

#include "core/fail.h"
#include "core/tensor_elements.h"
#include "runtime/control_flow.h"
#include "runtime/evaluation.h"
#include "runtime/planner.h"

namespace sardonyx {
namespace {

bool run_reads(const Instruction& instruction, size_t index) {
    return !instruction.node->op().reads_only_shape &&
           (instruction.kernel.inputs.empty() || instruction.kernel.input(index).kind != Access::Kind::kUnread);
}

Instruction bind_node(const Node& node, bool at_plan_time, const Provider& provider, WeightPacker& packer) {
    if (!node.attributes.graphs().empty()) {
        return {.node = &node, .run_eagerly = bind_control_flow(node, provider, packer)};
    }
    Instruction instruction = make_instruction(node, provider, at_plan_time ? nullptr : &packer);
    instruction.at_plan_time = at_plan_time;
    if (node.op().eager) {
        instruction.run_eagerly = [compute = instruction.kernel.compute](std::span<const Value> inputs,
                                                                         const ExecutionContext& context) {
            return compute(inputs, context.pool);
        };
    }
    return instruction;
}

/// Each constant is packed or copied, and gives up its pages of the file, before the next is touched.
std::vector<Instruction> bind_nodes(Graph& graph, const Provider& provider, WeightPacker& packer) {
    const std::unordered_set<const Node*> plan_time_nodes = find_plan_time_nodes(graph);
    std::vector<size_t> bound_uses(graph.edge_count());
    std::vector<bool> is_stored(graph.edge_count());
    const auto store = [&](Edge& edge) {
        if (edge.is_constant() && !is_stored[edge.id()]) {
            edge.facts.constant = packer.stored(edge.constant());
            is_stored[edge.id()] = true;
        }
    };
    graph.release_unread_constants();
    for (Edge* output : graph.outputs()) {
        store(*output);
    }

    std::vector<Instruction> instructions;
    for (const Node& node : graph.nodes()) {
        instructions.push_back(bind_node(node, plan_time_nodes.contains(&node), provider, packer));
        for (size_t index = 0; index < node.inputs().size(); ++index) {
            Edge* input = node.input(index);
            if (input == nullptr) {
                continue;
            }
            if (run_reads(instructions.back(), index)) {
                store(*input);
            }
            if (++bound_uses[input->id()] == input->uses().size() && !is_stored[input->id()]) {
                input->facts.constant.reset();
            }
        }
    }
    return instructions;
}

/// Planned kernels trust the facts, so a result that no shape function vouches for is checked against them.
void check_result(const Facts& facts, const Value& value, size_t index) {
    if (!facts.value_type().admits(value) ||
        (facts.shape && !may_be_equal(*facts.shape, to_dims(value.tensor().shape())))) {
        fail(ErrorCode::kInvalidArgument, "output {} should be {}, but is {}", index, to_string(facts),
             describe_type(value));
    }
}

std::string describe_eager_call(const Node& node, std::span<const Value> inputs) {
    std::vector<std::string> described;
    for (const Value& input : inputs) {
        described.push_back(input.kind() == Value::Kind::kTensor ? to_string(Facts::of(input.tensor()))
                                                                 : describe_type(input));
    }
    return fmt::format("{}, computing {}({})", node.origin, node.op().name, fmt::join(described, ", "));
}

void run_eager(const Segment& segment, std::vector<Value>& values, const ExecutionContext& context) {
    const Instruction& instruction = segment.instructions.front();
    std::vector<Value> inputs;
    inputs.reserve(segment.inputs.size());
    for (const Segment::Input& input : segment.inputs) {
        const Value& value = input.source.in(values);
        inputs.push_back(value.kind() == Value::Kind::kTensor ? aligned(value.tensor()) : value);
    }
    try {
        const std::vector<Value> results = instruction.run_eagerly(inputs, context);
        for (size_t index = 0; index < segment.outputs.size(); ++index) {
            check_result(segment.outputs[index]->facts, results.at(index), index);
            values.push_back(results[index]);
        }
    } catch (...) {
        rethrow_with_context(describe_eager_call(*instruction.node, inputs));
    }
}

void append(PlanKey& key, const void* data, size_t size) {
    const auto* bytes = static_cast<const std::byte*>(data);
    key.insert(key.end(), bytes, bytes + size);
}

}  // namespace

Program::Program(Graph graph, const Provider& provider, WeightPacker& packer)
    : graph_(std::move(graph)), divided_(divide_into_segments(graph_, bind_nodes(graph_, provider, packer))) {}

std::vector<Value> Program::run(std::span<const Value> inputs, const ExecutionContext& context) const {
    const auto frame = frames_.borrow();
    frame->values.assign(inputs.begin(), inputs.end());
    for (const Segment& segment : divided_.segments) {
        if (segment.is_eager()) {
            run_eager(segment, frame->values, context);
        } else {
            run_planned(segment, *frame, context);
        }
        for (const size_t position : segment.last_needed) {
            frame->values[position] = Value();
        }
    }
    std::vector<Value> results;
    results.reserve(divided_.results.size());
    for (const ValueSource& result : divided_.results) {
        results.push_back(result.in(frame->values));
    }
    return results;
}

void Program::run_planned(const Segment& segment, Frame& frame, const ExecutionContext& context) {
    const std::shared_ptr<const Plan> plan = plan_for(segment, frame, context.pool);
    frame.addresses.clear();
    for (const Segment::Input& input : segment.inputs) {
        Value& value = frame.values[*input.source.position];
        value = aligned(value.tensor());
        frame.addresses.push_back(value.tensor().data());
    }
    frame.executor.run(*plan, frame.addresses, context, frame.produced);
    frame.values.insert(frame.values.end(), frame.produced.begin(), frame.produced.end());
    frame.produced.clear();
}

std::shared_ptr<const Plan> Program::plan_for(const Segment& segment, Frame& frame, ThreadPool& pool) {
    frame.key.clear();
    for (const Segment::Input& input : segment.inputs) {
        const Tensor& tensor = input.source.in(frame.values).tensor();
        frame.key.push_back(static_cast<std::byte>(tensor.shape().size()));
        append(frame.key, tensor.shape().data(), tensor.shape().size_bytes());
        append(frame.key, tensor.data(), input.by_value ? tensor.byte_size() : 0);
    }
    if (std::shared_ptr<const Plan> known = segment.plans.find(frame.key)) {
        return known;
    }

    Planner planner(pool);
    for (const Segment::Input& input : segment.inputs) {
        planner.add_input(*input.edge, input.source.in(frame.values).tensor(), input.by_value);
    }
    for (const Instruction& instruction : segment.instructions) {
        planner.add(instruction);
    }
    auto plan = std::make_shared<const Plan>(std::move(planner).finish(segment.outputs));
    segment.plans.insert(frame.key, plan);
    return plan;
}

}  // namespace sardonyx
