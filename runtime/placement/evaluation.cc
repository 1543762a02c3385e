#include "runtime/placement/evaluation.h"

#include "allocators/plain_allocator.h"
#include "core/fail.h"
#include "runtime/execution/executor.h"
#include "runtime/planning/planner.h"

namespace sardonyx {
namespace {

Plan plan_alone(const Instruction& instruction, const Inference& call, ThreadPool& pool) {
    const Node& node = *instruction.node;
    require(!node.op().reads_only_shape, "the result is too large");
    Planner planner(pool);
    for (size_t index = 0; index < call.input_count(); ++index) {
        if (call.has(index)) {
            planner.add_constant(*node.input(index), call.input(index).constant.value());
        }
    }
    planner.add_steps(instruction, call);
    return std::move(planner).finish(std::vector<const Edge*>(node.outputs().begin(), node.outputs().end()));
}

}  // namespace

Instruction make_instruction(const Node& node, const Provider& provider, WeightPacker* packer) {
    if (node.op().view != nullptr || node.op().reads_only_shape) {
        return {&node};
    }
    try {
        return {&node, provider.bind(node, packer)};
    } catch (...) {
        rethrow_with_context(node.origin);
    }
}

std::vector<Tensor> evaluate(const Instruction& instruction, std::span<const Facts* const> inputs, ThreadPool& pool) {
    Plan plan;
    try {
        // The shape function follows most arithmetic on shapes by itself, far faster than a kernel could be prepared.
        const Inference call(*instruction.node, inputs);
        if (const std::optional<Tensor> result = call.outputs().front().tensor_from_elements()) {
            return {*result};
        }
        plan = plan_alone(instruction, call, pool);
    } catch (...) {
        rethrow_with_context(describe_call(*instruction.node, inputs));
    }
    std::vector<Tensor> results;
    results.reserve(plan.outputs.size());
    for (const PlannedOutput& output : plan.outputs) {
        const Geometry& geometry = output.geometry;
        results.push_back(output.constant ? *output.constant : Tensor::uninitialized(geometry.type, geometry.shape));
    }
    PlainAllocator allocator;
    Executor().run(plan, {}, results, {pool, allocator});
    return results;
}

std::vector<Tensor> evaluate(const Node& node, const Provider& provider, ThreadPool& pool) {
    return evaluate(make_instruction(node, provider, nullptr), input_facts(node), pool);
}

}  // namespace sardonyx
