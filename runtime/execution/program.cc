#include "runtime/execution/program.h"

#include <algorithm>
#include <ranges>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "core/tensor/tensor_ownership.h"
#include "optimizer/grouping.h"
#include "runtime/execution/control_flow.h"
#include "runtime/execution/device_work.h"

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

/// Its elements are there after `finish_downloads`.
Tensor readable_on_host(const Tensor& tensor, const ExecutionContext& context) {
    return is_on_host(tensor) ? aligned(tensor) : context.devices->start_download(tensor);
}

/// An If whose outputs go only to the caller, like that of a merged decoder, has its branch compute them in place.
std::vector<Value> call_eagerly(const Segment& segment, std::span<const Value> inputs, Destinations destinations,
                                const ExecutionContext& context) {
    const EagerFunction& function = segment.instructions.front()->run_eagerly;
    const auto* flow = segment.is_control_flow && destinations ? function.target<ControlFlow>() : nullptr;
    const auto is_final = [](const Segment::OutputUse& use) { return use.result && !use.readers.exist(); };
    if (flow == nullptr || flow->else_branch == nullptr || !std::ranges::all_of(segment.output_uses, is_final)) {
        return function(inputs, context);
    }
    std::vector<Destination> own;
    for (size_t index = 0; !destinations->empty() && index < segment.output_uses.size(); ++index) {
        // A branch cannot tell who else reads its inputs.
        const Destination& wanted = (*destinations)[*segment.output_uses[index].result];
        own.push_back(wanted.is_input_too ? Destination{wanted.device} : wanted);
    }
    return flow->run_branch(inputs, context, own);
}

void run_eager(const Segment& segment, Destinations destinations, std::vector<Value>& values,
               const ExecutionContext& context) {
    const Instruction& instruction = *segment.instructions.front();
    std::vector<Value> inputs;
    inputs.reserve(segment.inputs.size());
    for (const Segment::Input& input : segment.inputs) {
        const Value& value = input.source.in(values);
        const bool is_needed_on_host =
            value.kind() == Value::Kind::kTensor && (!segment.is_control_flow || is_on_host(value.tensor()));
        inputs.push_back(is_needed_on_host ? readable_on_host(value.tensor(), context) : value);
    }
    context.devices->finish_downloads();
    const auto start = context.observer != nullptr ? CallObserver::Clock::now() : CallObserver::Clock::time_point();
    try {
        const std::vector<Value> results = call_eagerly(segment, inputs, destinations, context);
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

/// `destination` is null unless the output goes to the caller.
Tensor make_output(const SizedPlan::Output& output, const Segment& segment, const Segment::OutputUse& use,
                   const Destination* destination, std::span<const Tensor> inputs, const ExecutionContext& context) {
    if (output.constant) {
        return *output.constant;
    }
    const Device own = segment.device != nullptr ? segment.device->device() : Device();
    if (destination != nullptr) {
        const auto& [device, tensor, is_input_too] = *destination;
        const bool extends = tensor && output.extended_input && inputs[*output.extended_input].data() == tensor->data();
        if (destination->fits(output.type, output.shape) && (!is_input_too || extends) &&
            (device == own || device == Device())) {
            return *tensor;
        }
    }
    const bool is_wanted_here = use.readers.device == segment.device || use.readers.control_flow ||
                                (destination != nullptr ? destination->device == own : !use.readers.on_host);
    if (segment.device != nullptr && is_wanted_here) {
        return context.devices->on(*segment.device).make_tensor(output.type, output.shape);
    }
    return TensorOwnership::uninitialized(output.type, output.shape, use.result ? context.spare_outputs : nullptr);
}

/// Queues one copy: to the destination, or to the host if that is another device.
Tensor sent_towards(const Tensor& result, const Destination& wanted, const ExecutionContext& context) {
    const bool is_there = result.device() == wanted.device;
    const bool is_within_reach = is_there || is_on_host(result) || wanted.device == Device();
    if (is_within_reach && !wanted.is_input_too && wanted.fits(result.type(), result.shape())) {
        if (result.data() != wanted.tensor->data()) {
            context.devices->start_copy(result, *wanted.tensor);
        }
        return *wanted.tensor;
    }
    if (is_there) {
        return result;
    }
    return is_on_host(result) ? context.devices->on_device(result, context.providers->context_of(wanted.device))
                              : context.devices->start_download(result);
}

/// Waits once for the results on devices and whatever else is queued, and once more if any must leave the host.
void send(std::vector<Value>& results, std::span<const Destination> destinations, const ExecutionContext& context) {
    const Destination host;
    for (const bool from_host : {false, true}) {
        for (size_t index = 0; index < results.size(); ++index) {
            const Destination& wanted = destinations.empty() ? host : destinations[index];
            Value& result = results[index];
            if (result.kind() == Value::Kind::kTensor && is_on_host(result.tensor()) == from_host &&
                !(from_host && wanted.device == Device())) {
                result = sent_towards(result.tensor(), wanted, context);
            }
        }
        context.devices->wait();
    }
}

}  // namespace

Program::Program(Graph graph, Binder& binder)
    : graph_(std::move(graph)),
      instructions_(binder.bind(graph_)),
      whole_(divide_into_segments(graph_, addresses_of(instructions_), graph_.outputs())) {}

std::vector<Value> Program::run(std::span<const Value> inputs, const std::vector<size_t>& outputs,
                                std::span<const Destination> destinations, const ExecutionContext& context) const {
    if (std::ranges::equal(outputs, std::views::iota(size_t{0}, graph_.outputs().size()))) {
        return run_to_the_end(whole_, inputs, destinations, context);
    }
    std::shared_ptr<const SegmentedGraph> selection = selections_.find(outputs);
    if (selection == nullptr) {
        std::vector<Edge*> results(outputs.size());
        std::ranges::transform(outputs, results.begin(), [&](size_t index) { return graph_.outputs()[index]; });
        selection = std::make_shared<const SegmentedGraph>(
            divide_into_segments(graph_, needed_for(instructions_, results), results));
        selections_.insert(outputs, selection);
    }
    return run_to_the_end(*selection, inputs, destinations, context);
}

Value Program::brought_near(size_t input, const Value& value, const ExecutionContext& context) const {
    const auto [on_host, device, control_flow] = whole_.readers[input];
    if (value.kind() != Value::Kind::kTensor || on_host == (device != nullptr)) {
        return value;
    }
    return on_host ? context.devices->on_host(value) : Value(context.devices->on_device(value.tensor(), *device));
}

std::vector<Value> Program::run_to_the_end(const SegmentedGraph& selection, std::span<const Value> inputs,
                                           std::span<const Destination> destinations, ExecutionContext context) const {
    DeviceWork devices(*context.providers, context.pool);
    context.devices = &devices;
    try {
        std::vector<Value> results = run(selection, inputs, destinations, context);
        send(results, destinations, context);
        return results;
    } catch (const Error&) {
        // A device reports bad data only when it is waited for. Going through again finds the node.
        if (devices.has_met_bad_data()) {
            context.observer = nullptr;
            context.waits_for_each_step = true;
            run(selection, inputs, destinations, context);
        }
        throw;
    }
}

std::vector<Value> Program::run(const SegmentedGraph& selection, std::span<const Value> inputs,
                                Destinations destinations, const ExecutionContext& context) const {
    // A loop whose body has no node must be able to stop too.
    context.stop_if_asked();
    const auto frame = frames_.borrow();
    frame->values.assign(inputs.begin(), inputs.end());
    for (const Segment& segment : selection.segments) {
        if (segment.is_eager()) {
            context.stop_if_asked();
            run_eager(segment, destinations, frame->values, context);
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
        results.push_back(source.in(frame->values));
    }
    return results;
}

void Program::run_planned(const Segment& segment, Destinations destinations, Frame& frame,
                          const ExecutionContext& context) {
    for (const Segment::Input& input : segment.inputs) {
        frame.consumed.push_back(within_reach(input.source.in(frame.values).tensor(), input, segment, context));
    }
    context.devices->finish_downloads();
    segment.plans.with_plan(segment, frame.consumed, frame.key, context,
                            [&](const SizedPlan& plan) { execute(plan, segment, destinations, frame, context); });
}

void Program::execute(const SizedPlan& plan, const Segment& segment, Destinations destinations, Frame& frame,
                      const ExecutionContext& context) {
    DeviceQueue* const queue = segment.device != nullptr ? &context.devices->on(*segment.device) : nullptr;
    if (queue != nullptr) {
        context.stop_if_asked();
        queue->limit_backlog();
    }
    const Destination host;
    bool is_awaited = false;
    for (size_t index = 0; index < plan.outputs().size(); ++index) {
        const Segment::OutputUse& use = segment.output_uses[index];
        const Destination* destination = nullptr;
        if (use.result && destinations) {
            destination = destinations->empty() ? &host : &(*destinations)[*use.result];
        }
        const SizedPlan::Output& output = plan.outputs()[index];
        frame.produced.push_back(make_output(output, segment, use, destination, frame.consumed, context));
        is_awaited |= !output.constant && is_on_host(frame.produced.back()) && use.readers.exist();
    }
    if (queue == nullptr) {
        frame.executor.run(plan, frame.consumed, frame.produced, context);
    } else {
        frame.executor.run_on(*queue, plan, frame.consumed, frame.produced, context);
        if (is_awaited) {
            queue->wait();
        }
    }
    frame.values.insert(frame.values.end(), frame.produced.begin(), frame.produced.end());
    frame.consumed.clear();
    frame.produced.clear();
}

}  // namespace sardonyx
