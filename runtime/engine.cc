#include "runtime/engine.h"

#include <fmt/ranges.h>

#include "allocators/arena.h"
#include "allocators/plain_allocator.h"
#include "core/cpu_features.h"
#include "core/tensor_ownership.h"
#include "graph/printer.h"
#include "providers/cpu/cpu_provider.h"
#include "runtime/evaluation.h"

namespace sardonyx {
namespace {

std::unique_ptr<Allocator> make_allocator(const Settings& settings) {
    if (settings.memory_arena) {
        return std::make_unique<Arena>();
    }
    return std::make_unique<PlainAllocator>();
}

Value deep_copy(const Value& value) {
    switch (value.kind()) {
        case Value::Kind::kTensor:
            return value.tensor().clone();
        case Value::Kind::kMap:
            return Value::map(value.map_keys().clone(), value.map_values().clone());
        case Value::Kind::kSequence: {
            std::vector<Value> members(value.elements().size());
            std::ranges::transform(value.elements(), members.begin(), deep_copy);
            return Value::sequence(std::move(members));
        }
        default:
            return value;
    }
}

/// An output that is also an input, a constant or another output is copied, so that the caller has it alone.
void make_exclusive(Value& value) {
    if (value.kind() != Value::Kind::kTensor || !TensorOwnership::is_exclusive(value.tensor())) {
        value = deep_copy(value);
    }
}

}  // namespace

Engine::Engine(Model model, const Settings& settings, const Logger& logger)
    : interface_(std::move(model.inputs), std::move(model.outputs), std::move(model.initializers)),
      memory_pattern_(settings.memory_pattern),
      pool_(settings.intra_op_threads > 0 ? settings.intra_op_threads : available_cores()),
      allocator_(make_allocator(settings)),
      program_(compile(std::move(model.graph), settings.optimizer, logger)) {}

Program Engine::compile(Graph graph, const OptimizerOptions& options, const Logger& logger) {
    const CpuProvider provider;
    const Evaluator evaluator = [&](const Node& node) { return evaluate(node, provider, pool_); };
    Tally tally;
    simplify(graph, options, evaluator, tally);
    specialize(graph, options, evaluator, provider, tally);
    if (logger.wants(LogLevel::kVerbose)) {
        logger.write(LogLevel::kVerbose, fmt::format("rewrites: {}", tally));
        logger.write(LogLevel::kVerbose, "the optimised graph:\n" + to_string(graph));
    }
    const ThreadPool::StayAwake awake(pool_);
    WeightPacker packer(weights_, pool_);
    return {std::move(graph), provider, packer};
}

std::vector<Value> Engine::run(const std::vector<NamedValue>& inputs, const std::vector<std::string>& output_names,
                               StepObserver* observer) const {
    const auto arguments = arguments_.borrow();
    for (const std::string& name : output_names) {
        interface_.output_index(name);  // An unknown name is refused before any work is done.
    }
    interface_.bind_inputs(inputs, arguments->given, arguments->inputs);

    const ThreadPool::StayAwake awake(pool_);
    std::vector<Value> outputs = program_.run(arguments->inputs, {pool_, *allocator_, memory_pattern_, observer});
    if (!output_names.empty()) {
        arguments->results.assign(outputs.begin(), outputs.end());
        outputs.clear();
        for (const std::string& name : output_names) {
            outputs.push_back(arguments->results[interface_.output_index(name)]);
        }
        arguments->results.clear();
    }
    std::ranges::for_each(outputs, make_exclusive);
    return outputs;
}

}  // namespace sardonyx
