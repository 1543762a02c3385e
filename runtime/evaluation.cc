#include "runtime/evaluation.h"

#include "allocators/plain_allocator.h"
#include "core/fail.h"
#include "runtime/executor.h"
#include "runtime/planner.h"

namespace sardonyx {
namespace {

/// The shape function follows most arithmetic on shapes by itself, far faster than a kernel could be prepared.
std::optional<Tensor> inferred_result(const Node& node, std::span<const Facts* const> inputs) {
    try {
        const Inference call(node, inputs);
        std::optional<Tensor> result = call.outputs().front().tensor_from_elements();
        require(result || !node.op().reads_only_shape, "the result is too large");
        return result;
    } catch (...) {
        rethrow_with_context(describe_call(node, inputs));
    }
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
    const Node& node = *instruction.node;
    if (const std::optional<Tensor> result = inferred_result(node, inputs)) {
        return {*result};
    }
    Planner planner(pool);
    for (size_t index = 0; index < inputs.size(); ++index) {
        if (inputs[index] != nullptr) {
            planner.add_constant(*node.input(index), inputs[index]->constant.value());
        }
    }
    planner.add_steps(instruction);
    const Plan plan = std::move(planner).finish(std::vector<const Edge*>(node.outputs().begin(), node.outputs().end()));

    PlainAllocator allocator;
    std::vector<Tensor> results;
    Executor().run(plan, {}, {pool, allocator}, results);
    return results;
}

std::vector<Tensor> evaluate(const Node& node, const Provider& provider, ThreadPool& pool) {
    return evaluate(make_instruction(node, provider, nullptr), input_facts(node), pool);
}

}  // namespace sardonyx
