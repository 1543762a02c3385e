#include "runtime/execution/program.h"

#include <algorithm>
#include <ranges>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "core/tensor/tensor_ownership.h"
#include "optimizer/grouping.h"

namespace sardonyx {
namespace {

std::vector<const Instruction*> addresses_of(const std::vector<Instruction>& instructions) {
    std::vector<const Instruction*> addresses;
    addresses.reserve(instructions.size());
    for (const Instruction& instruction : instructions) {
        addresses.push_back(&instruction);
    }
    return addresses;
}

/// Planned kernels trust the facts, so a result that no shape function vouches for is checked against them.
void check_result(const Facts& facts, const Value& value, size_t index) {
    // Only the engine's own operators make sequences, and a loop cannot afford to look at all members each time.
    if (value.kind() == Value::Kind::kSequence && facts.container.kind == Value::Kind::kSequence) {
        return;
    }
    if (!facts.value_type().admits(value) ||
        (facts.shape && !may_be_equal(*facts.shape, to_dims(value.tensor().shape())))) {
        fail(ErrorCode::kInvalidArgument, "output {} should be {}, but is {}", index, to_string(facts),
             describe_type(value));
    }
}

Call eager_call(const Instruction& instruction, std::span<const Value> inputs, std::span<const Value> results) {
    Call call{.node = instruction.node, .provider = instruction.provider};
    std::ranges::transform(inputs, std::back_inserter(call.inputs), Call::Operand::of);
    std::ranges::transform(results, std::back_inserter(call.outputs), Call::Operand::of);
    if (instruction.node->is(kGroupOperator) && !results.empty()) {
        call.work = estimate_group_work(*instruction.node, inputs);
    }
    return call;
}

Tensor readable_on_host(const Tensor& tensor, const ExecutionContext& context) {
    return is_on_host(tensor) ? aligned(tensor) : context.providers->copied_to(tensor, Device());
}

void run_eager(const Segment& segment, std::vector<Value>& values, const ExecutionContext& context) {
    const Instruction& instruction = *segment.instructions.front();
    std::vector<Value> inputs;
    inputs.reserve(segment.inputs.size());
    for (const Segment::Input& input : segment.inputs) {
        const Value& value = input.source.in(values);
        inputs.push_back(value.kind() == Value::Kind::kTensor ? readable_on_host(value.tensor(), context) : value);
    }
    const auto start = context.observer != nullptr ? CallObserver::Clock::now() : CallObserver::Clock::time_point();
    try {
        const std::vector<Value> results = instruction.run_eagerly(inputs, context);
        for (size_t index = 0; index < segment.outputs.size(); ++index) {
            check_result(segment.outputs[index]->facts, results.at(index), index);
            values.push_back(results[index]);
        }
        if (context.observer != nullptr) {
            const auto end = CallObserver::Clock::now();
            context.observer->observe([&] { return eager_call(instruction, inputs, results); }, start, end);
        }
    } catch (...) {
        rethrow_with_context(eager_call(instruction, inputs, {}).describe());
    }
}

/// Moves an input to where the segment can use it. A plan on a device fetches its own from the host.
Tensor within_reach(const Tensor& tensor, const Segment::Input& input, const Segment& segment,
                    const ExecutionContext& context) {
    const bool is_resident = segment.device != nullptr && segment.device->device() == tensor.device();
    return input.by_value || (input.is_read && !is_resident) ? readable_on_host(tensor, context) : tensor;
}

Tensor make_output(const SizedPlan::Output& output, const Segment& segment, const Segment::OutputUse& use,
                   std::span<const Destination> destinations, std::span<const Tensor> inputs, SpareBlocks* spares) {
    if (output.constant) {
        return *output.constant;
    }
    const Device own = segment.device != nullptr ? segment.device->device() : Device();
    bool stays = use.is_read_on_same_device;
    if (use.result && !destinations.empty()) {
        const auto& [device, tensor, is_input_too] = destinations[*use.result];
        const bool extends = tensor && output.extended_input && inputs[*output.extended_input].data() == tensor->data();
        if (tensor && (!is_input_too || extends) && (device == own || device == Device()) &&
            tensor->type() == output.type && std::ranges::equal(tensor->shape(), output.shape)) {
            return *tensor;
        }
        stays |= device == own;
    }
    return segment.device != nullptr && stays ? segment.device->make_tensor(output.type, output.shape)
                                              : TensorOwnership::uninitialized(output.type, output.shape, spares);
}

}  // namespace

Program::Program(Graph graph, Binder& binder)
    : graph_(std::move(graph)),
      instructions_(binder.bind(graph_)),
      whole_(divide_into_segments(graph_, addresses_of(instructions_), graph_.outputs())) {}

std::vector<Value> Program::run(std::span<const Value> inputs, const std::vector<size_t>& outputs,
                                std::span<const Destination> destinations, const ExecutionContext& context) const {
    if (std::ranges::equal(outputs, std::views::iota(size_t{0}, graph_.outputs().size()))) {
        return run(whole_, inputs, destinations, context);
    }
    std::shared_ptr<const SegmentedGraph> selection = selections_.find(outputs);
    if (selection == nullptr) {
        std::vector<Edge*> results(outputs.size());
        std::ranges::transform(outputs, results.begin(), [&](size_t index) { return graph_.outputs()[index]; });
        selection = std::make_shared<const SegmentedGraph>(
            divide_into_segments(graph_, needed_for(instructions_, results), results));
        selections_.insert(outputs, selection);
    }
    return run(*selection, inputs, destinations, context);
}

std::vector<Value> Program::run(const SegmentedGraph& selection, std::span<const Value> inputs,
                                std::span<const Destination> destinations, const ExecutionContext& context) const {
    // A loop whose body has no node must be able to stop too.
    context.stop_if_asked();
    const auto frame = frames_.borrow();
    frame->values.assign(inputs.begin(), inputs.end());
    for (const Segment& segment : selection.segments) {
        if (segment.is_eager()) {
            context.stop_if_asked();
            run_eager(segment, frame->values, context);
        } else {
            run_planned(segment, destinations, *frame, context);
        }
        for (const size_t position : segment.last_needed) {
            frame->values[position] = Value();
        }
    }
    std::vector<Value> results;
    results.reserve(selection.results.size());
    for (const ValueSource& source : selection.results) {
        const Device device = destinations.empty() ? Device() : destinations[results.size()].device;
        Value& result = results.emplace_back(source.in(frame->values));
        if (result.kind() == Value::Kind::kTensor && result.tensor().device() != device) {
            result = context.providers->copied_to(result.tensor(), device);
        }
    }
    return results;
}

void Program::run_planned(const Segment& segment, std::span<const Destination> destinations, Frame& frame,
                          const ExecutionContext& context) {
    for (const Segment::Input& input : segment.inputs) {
        frame.consumed.push_back(within_reach(input.source.in(frame.values).tensor(), input, segment, context));
    }
    segment.plans.with_plan(segment, frame.consumed, frame.key, context,
                            [&](const SizedPlan& plan) { execute(plan, segment, destinations, frame, context); });
}

void Program::execute(const SizedPlan& plan, const Segment& segment, std::span<const Destination> destinations,
                      Frame& frame, const ExecutionContext& context) {
    for (size_t index = 0; index < plan.outputs().size(); ++index) {
        const Segment::OutputUse& use = segment.output_uses[index];
        SpareBlocks* const spares = use.result ? context.spare_outputs : nullptr;
        frame.produced.push_back(
            make_output(plan.outputs()[index], segment, use, destinations, frame.consumed, spares));
    }
    if (segment.device != nullptr) {
        context.stop_if_asked();
        frame.executor.run_on(*segment.device, plan, frame.consumed, frame.produced, context);
    } else {
        frame.executor.run(plan, frame.consumed, frame.produced, context);
    }
    frame.values.insert(frame.values.end(), frame.produced.begin(), frame.produced.end());
    frame.consumed.clear();
    frame.produced.clear();
}

}  // namespace sardonyx
