#include "runtime/placement/binder.h"

#include "core/io/file_weights.h"
#include "core/io/mapped_file.h"
#include "core/tensor/tensor_ownership.h"
#include "optimizer/grouping.h"
#include "runtime/execution/control_flow.h"
#include "runtime/placement/evaluation.h"

namespace sardonyx {
namespace {

/// Shape functions and `prepare` may look at a constant this small, so the host keeps it beside the device.
constexpr size_t kLargestParameter = 1024;

Access access_of(const Instruction& instruction, size_t index) {
    if (instruction.node->op().reads_only_shape) {
        return kUnread;
    }
    return instruction.kernel.inputs.empty() ? kAnyStrides : instruction.kernel.input(index);
}

bool can_read_in_file(const Tensor& constant, const Access& access) {
    const size_t alignment = access.alignment == 1 ? 1 : std::max<size_t>(element_size(constant.type()), 1);
    return MappedFile::is_lease(TensorOwnership::owner(constant)) &&
           reinterpret_cast<std::uintptr_t>(constant.data()) % alignment == 0;
}

}  // namespace

Binder::Binder(const ProviderSet& providers, ThreadPool& pool, bool map_weights)
    : providers_(providers), map_weights_(map_weights) {
    for (const ActiveProvider& active : providers.all()) {
        packers_.emplace_back(*active.weights, pool);
    }
}

std::vector<Instruction> Binder::bind(Graph& graph) {
    const std::unordered_set<const Node*> plan_time_nodes = find_plan_time_nodes(graph);
    std::vector<size_t> bound_uses(graph.edge_count());
    std::vector<Holding> holdings(graph.edge_count());
    graph.release_unread_constants();
    for (Edge* output : graph.outputs()) {
        if (output->is_constant()) {
            store(*output, holdings[output->id()]);
        }
    }

    std::vector<Instruction> instructions;
    std::vector<Edge*> left_in_file;
    instructions.reserve(graph.nodes().size());
    for (const Node& node : graph.nodes()) {
        instructions.push_back(bind_node(node, plan_time_nodes.contains(&node)));
        for (size_t index = 0; index < node.inputs().size(); ++index) {
            Edge* input = node.input(index);
            if (input == nullptr || !input->is_constant()) {
                continue;
            }
            Holding& holding = holdings[input->id()];
            keep_input(instructions.back(), index, holding);
            release_to_file(input->constant());
            const bool is_last_use = ++bound_uses[input->id()] == input->uses().size();
            if (holding == Holding::kWanted && is_last_use && TensorOwnership::file_part(input->constant())) {
                left_in_file.push_back(input);
            } else if (holding == Holding::kWanted) {
                store(*input, holding);
            } else if (holding == Holding::kUnneeded && is_last_use) {
                input->facts.constant.reset();
            }
        }
    }
    // These come last, so that a table is not yet in memory while something that was folded from it is packed.
    for (Edge* constant : left_in_file) {
        store(*constant, holdings[constant->id()]);
    }
    return instructions;
}

std::optional<Tensor> Binder::resident_copy(const Tensor& constant, const Edge& edge) {
    std::optional<size_t> reader;
    for (const Use& use : edge.uses()) {
        if (use.node->op().reads_only_shape) {
            continue;
        }
        const size_t index = providers_.index_for(*use.node);
        if (providers_.all()[index].device == nullptr || reader.value_or(index) != index) {
            return std::nullopt;
        }
        reader = index;
    }
    if (!reader || edge.is_graph_output() || constant.byte_size() <= kLargestParameter) {
        return std::nullopt;
    }
    return packers_[*reader].stored(constant);
}

Instruction Binder::bind_node(const Node& node, bool at_plan_time) {
    if (is_control_flow(node)) {
        return {.node = &node, .run_eagerly = bind_control_flow(node, *this), .provider = providers_.cpu().name};
    }
    const size_t index = providers_.index_for(node);
    const ActiveProvider& active = at_plan_time ? providers_.cpu() : providers_.all()[index];
    Instruction instruction = make_instruction(node, *active.provider, at_plan_time ? nullptr : &packers_[index]);
    if (node.is(kGroupOperator)) {
        release_group_weights(node);
    }
    instruction.at_plan_time = at_plan_time;
    instruction.provider = active.name;
    instruction.fallback = providers_.cpu().provider.get();
    instruction.device = active.device.get();
    if (node.op().eager) {
        instruction.run_eagerly = [compute = instruction.kernel.compute](std::span<const Value> inputs,
                                                                         const ExecutionContext& context) {
            return compute(inputs, context.pool);
        };
    }
    return instruction;
}

void Binder::keep_input(Instruction& instruction, size_t index, Holding& holding) {
    const Node& node = *instruction.node;
    Edge& constant = *node.input(index);
    const Access access = access_of(instruction, index);
    if (access.kind == Access::Kind::kUnread) {
        if (node.op().input_rule(index).decides_shape) {
            store(constant, holding);
        }
    } else if (instruction.device != nullptr) {
        // A view reads only the elements of its first input; the others are for its shape function.
        const bool is_parameter = node.op().view != nullptr && index > 0;
        if (!is_parameter && constant.constant().byte_size() > 0) {
            WeightPacker& packer = packers_[providers_.index_for(node)];
            instruction.resident_constants.emplace_back(&constant, packer.stored(constant.constant()));
        }
        if (node.op().input_rule(index).decides_shape || constant.constant().byte_size() <= kLargestParameter) {
            store(constant, holding);
        }
    } else if (map_weights_ && can_read_in_file(constant.constant(), access)) {
        holding = std::max(holding, Holding::kMapped);
    } else {
        holding = std::max(holding, Holding::kWanted);
    }
}

void Binder::store(Edge& constant, Holding& holding) {
    if (holding != Holding::kStored) {
        constant.facts.constant = packers_.back().stored(constant.constant());
        holding = Holding::kStored;
    }
}

}  // namespace sardonyx
