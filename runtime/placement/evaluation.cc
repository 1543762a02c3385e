#include "runtime/placement/evaluation.h"

#include "allocators/plain_allocator.h"
#include "core/fail.h"
#include "runtime/execution/executor.h"
#include "runtime/planning/planner.h"

namespace sardonyx {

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

std::vector<Tensor> run_alone(const Instruction& instruction, const Inference& call, ThreadPool& pool) {
    const Node& node = *instruction.node;
    Planner planner(pool);
    for (size_t index = 0; index < call.input_count(); ++index) {
        if (call.has(index)) {
            planner.add_constant(*node.input(index), call.input(index).constant.value());
        }
    }
    planner.add_steps(instruction, call);
    const std::vector<const Edge*> outputs(node.outputs().begin(), node.outputs().end());
    const std::unique_ptr<SizedPlan> plan = std::move(planner).finish(outputs, ExecutionMode::kSequential);
    std::vector<Tensor> results;
    results.reserve(outputs.size());
    for (const SizedPlan::Output& output : plan->outputs()) {
        results.push_back(output.constant ? *output.constant : Tensor::uninitialized(output.type, output.shape));
    }
    PlainAllocator allocator;
    Executor().run(*plan, {}, results, {.pool = pool, .allocator = allocator, .names_failed_step = false});
    return results;
}

std::vector<Tensor> evaluate(const Node& node, std::span<const Facts* const> inputs, const Provider& provider,
                             ThreadPool& pool) {
    const Instruction instruction = make_instruction(node, provider, nullptr);
    try {
        // The shape function follows most arithmetic on shapes by itself, far faster than a kernel could be prepared.
        const Inference call(node, inputs);
        if (const std::optional<Tensor> result = call.outputs().front().tensor_from_elements()) {
            return {*result};
        }
        require(!node.op().reads_only_shape, "the result is too large");
        return run_alone(instruction, call, pool);
    } catch (...) {
        rethrow_with_context(describe_call(node, inputs));
    }
}

}  // namespace sardonyx
