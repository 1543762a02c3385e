#include "runtime/execution/control_flow.h"

#include <algorithm>
#include <limits>

#include "core/fail.h"
#include "core/memory/counted_vector.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/eager/control_flow.h"
#include "runtime/execution/device_work.h"
#include "runtime/execution/iteration_parts.h"
#include "runtime/planning/shape_forecast.h"

namespace sardonyx {
namespace {

using Inputs = std::span<const Value>;

int64_t single_integer(const Value& value, std::string_view role, const ExecutionContext& context) {
    const Tensor tensor = context.devices->on_host(value).tensor();
    require(tensor.element_count() == 1, "the {} must have one element, not {}", role, tensor.element_count());
    return to_integers(tensor).front();
}

/// The outputs of a Loop or a Scan that take one part from each iteration.
class StackedOutputs {
public:
    explicit StackedOutputs(const Node& node) : node_(node), iteration_(node.parameters.as<IterationParameters>()) {
        parts_.resize(node.outputs().size() - std::min(iteration_.carried, node.outputs().size()));
        expected_.resize(parts_.size());
    }

    /// Whether there are outputs whose sizes no iteration has shown, and that nothing else has told yet.
    [[nodiscard]] bool lacks_sizes() const {
        for (size_t index = 0; index < parts_.size(); ++index) {
            if (parts_[index].empty() && !is_fixed(index) && (!expected_[index] || !to_shape(*expected_[index]))) {
                return true;
            }
        }
        return false;
    }

    /// Takes from a forecast of the body's outputs the sizes that are still unknown, and then those that the file
    /// declares.
    void expect(std::span<const Forecast> parts) {
        for (size_t index = 0; index < parts_.size(); ++index) {
            std::optional<Dims>& known = expected_[index];
            known = known ? known : parts[index].shape;
            const Shape declared = declared_shape(index);
            for (size_t axis = 0; known && axis < known->size(); ++axis) {
                const bool is_declared = declared.size() == known->size() && declared[axis] > 0;
                const Dim told = more_precise((*known)[axis], parts[index].dim(static_cast<int64_t>(axis)));
                (*known)[axis] = is_declared ? more_precise(told, declared[axis]) : told;
            }
        }
    }

    void add(Inputs parts) {
        for (size_t index = 0; index < parts_.size(); ++index) {
            parts_[index].push_back(parts[index].tensor());
        }
    }

    /// Fills up with zeros, for an entry of a batch that is shorter than the others.
    void pad_to(size_t length) {
        for (size_t index = 0; index < parts_.size(); ++index) {
            const Shape shape = parts_[index].empty() ? part_shape(index) : Shape(parts_[index].front().shape());
            parts_[index].resize(length, Tensor(type_of(index), shape));
        }
    }

    void append_to(std::vector<Value>& outputs, const ExecutionContext& context) {
        for (size_t index = 0; index < parts_.size(); ++index) {
            const int64_t axis = iteration_.stacked[index].axis;
            if (iteration_.stacked[index].backwards) {
                std::ranges::reverse(parts_[index]);
            }
            if (parts_[index].empty()) {
                Shape shape = part_shape(index);
                shape.insert(normalize_axis(axis, shape.size() + 1), 0);
                outputs.emplace_back(Tensor(type_of(index), shape));
            } else {
                outputs.emplace_back(stack(parts_[index], axis, context));
            }
        }
    }

private:
    [[nodiscard]] ElementType type_of(size_t index) const {
        return node_.outputs()[iteration_.carried + index]->facts.type;
    }

    /// Zeros stand for the sizes that are not known at load.
    [[nodiscard]] Shape declared_shape(size_t index) const { return Shape(iteration_.stacked[index].part_shape); }

    [[nodiscard]] bool is_fixed(size_t index) const {
        return node_.outputs()[iteration_.carried + index]->facts.shape &&
               std::ranges::count(declared_shape(index), 0) == 0;
    }

    /// A size that only the computation could tell is zero.
    [[nodiscard]] Shape part_shape(size_t index) const {
        if (!expected_[index]) {
            return declared_shape(index);
        }
        Shape shape;
        for (const Dim& size : *expected_[index]) {
            shape.push_back(size.is_constant() ? size.value() : 0);
        }
        return shape;
    }

    const Node& node_;
    const IterationParameters& iteration_;
    std::vector<CountedVector<Tensor>> parts_;
    std::vector<std::optional<Dims>> expected_;
};

std::vector<Forecast> observe_all(Inputs values, const ExecutionContext& context) {
    std::vector<Forecast> facts;
    for (const Value& value : values) {
        facts.push_back(observe(context.devices->on_host(value)));
    }
    return facts;
}

/// The body's arguments, where those from `first_constant` on serve every iteration, and so move only once.
std::vector<Value> first_arguments(const Program& body, Inputs inputs, size_t first_constant,
                                   const ExecutionContext& context) {
    std::vector<Value> arguments(inputs.begin(), inputs.end());
    for (size_t index = first_constant; index < arguments.size(); ++index) {
        arguments[index] = body.brought_near(index, arguments[index], context);
    }
    return arguments;
}

std::vector<Value> run_loop(const Node& node, const Program& body, Inputs inputs, const ExecutionContext& context) {
    const auto carried = static_cast<int64_t>(node.parameters.as<IterationParameters>().carried);
    const int64_t limit =
        is_given(inputs, 0) ? single_integer(inputs[0], "trip count", context) : std::numeric_limits<int64_t>::max();
    const bool has_condition = is_given(inputs, 1);
    std::vector<Value> arguments = first_arguments(body, inputs, 2 + carried, context);
    arguments.resize(std::max<size_t>(arguments.size(), 2));
    if (!has_condition) {
        arguments[1] = scalar_tensor(ElementType::kBool, 1);
    }

    StackedOutputs stacked(node);
    for (int64_t iteration = 0; iteration < limit; ++iteration) {
        // A body that only passes its condition on then has no need to wait.
        arguments[1] = context.devices->on_host(arguments[1]);
        if (single_integer(arguments[1], "condition", context) == 0) {
            break;
        }
        arguments[0] = tensor_from_integers(ElementType::kInt64, {}, {&iteration, 1});
        const std::vector<Value> results = body.run_as_body(arguments, context);
        std::copy_n(results.begin(), 1 + carried, arguments.begin() + 1);
        stacked.add(Inputs(results).subspan(1 + carried));
    }
    // What holds for every iteration comes first, because the first may look at a row that an empty input lacks.
    for (const bool is_first : {false, true}) {
        if (stacked.lacks_sizes()) {
            std::vector<Forecast> facts = observe_all(arguments, context);
            facts[0] = is_first ? observe(scalar_tensor(ElementType::kInt64, 0)) : Forecast();
            facts[1] = observe(scalar_tensor(ElementType::kBool, 1));
            stacked.expect(std::span<const Forecast>(forecast(body, facts, context.pool)).subspan(1 + carried));
        }
    }
    std::vector<Value> outputs(arguments.begin() + 2, arguments.begin() + 2 + carried);
    stacked.append_to(outputs, context);
    return outputs;
}

/// `used_length` is null, except for an entry of a batch, which may be shorter than its tensors.
std::vector<Value> run_scan(const Node& node, const Program& body, Inputs inputs, const int64_t* used_length,
                            const ExecutionContext& context) {
    const auto& iteration = node.parameters.as<IterationParameters>();
    const auto carried = static_cast<int64_t>(iteration.carried);
    const Inputs scanned = inputs.subspan(carried, iteration.scanned.size());
    std::vector<size_t> axes;
    for (const Value& input : scanned) {
        const std::span<const int64_t> shape = input.tensor().shape();
        axes.push_back(normalize_axis(iteration.scanned[axes.size()].axis, shape.size()));
        require(shape[axes.back()] == scanned[0].tensor().shape()[axes[0]], "the scanned inputs differ in length");
    }
    const int64_t full_length = scanned[0].tensor().shape()[axes[0]];
    const int64_t length = used_length != nullptr ? *used_length : full_length;
    require(length >= 0 && length <= full_length, "a length of {} is out of range for {} steps", length, full_length);

    const std::vector<Value> wholes = first_arguments(body, inputs, carried, context);
    std::vector<Value> arguments = wholes;
    StackedOutputs stacked(node);
    for (int64_t step = 0; step < length; ++step) {
        for (size_t index = 0; index < scanned.size(); ++index) {
            const bool backwards = iteration.scanned[index].backwards;
            arguments[carried + index] =
                pick_out(wholes[carried + index].tensor(), axes[index], backwards ? length - 1 - step : step, context);
        }
        const std::vector<Value> results = body.run_as_body(arguments, context);
        std::copy_n(results.begin(), carried, arguments.begin());
        stacked.add(Inputs(results).subspan(carried));
    }
    if (stacked.lacks_sizes()) {
        std::vector<Forecast> facts = observe_all(arguments, context);
        for (size_t index = 0; index < scanned.size(); ++index) {
            facts[carried + index] = without_axis(facts[carried + index], static_cast<int64_t>(axes[index]));
        }
        stacked.expect(std::span<const Forecast>(forecast(body, facts, context.pool)).subspan(carried));
    }
    if (length < full_length) {
        stacked.pad_to(static_cast<size_t>(full_length));
    }
    arguments.resize(carried);
    stacked.append_to(arguments, context);
    return arguments;
}

std::vector<Value> run_batched_scan(const Node& node, const Program& body, Inputs inputs,
                                    const ExecutionContext& context) {
    const auto& iteration = node.parameters.as<IterationParameters>();
    const size_t batched = iteration.carried + iteration.scanned.size();
    const std::span<const int64_t> first = inputs[0].tensor().shape();
    for (const Value& input : inputs.first(batched)) {
        const std::span<const int64_t> shape = input.tensor().shape();
        require(!shape.empty() && shape[0] == first[0] && shape[0] > 0,
                "the inputs must have one batch size, above zero");
    }
    const Integers lengths =
        is_given(inputs, batched) ? to_integers(context.devices->on_host(inputs[batched]).tensor()) : Integers();
    require(lengths.empty() || std::ssize(lengths) == first[0], "there must be one length for each entry of the batch");

    std::vector<Value> arguments(batched);
    arguments.insert(arguments.end(), inputs.begin() + std::min(batched + 1, inputs.size()), inputs.end());
    std::vector<std::vector<Tensor>> entries(node.outputs().size());
    for (int64_t entry = 0; entry < first[0]; ++entry) {
        for (size_t index = 0; index < batched; ++index) {
            arguments[index] = pick_out(inputs[index].tensor(), 0, entry, context);
        }
        const int64_t* length = lengths.empty() ? nullptr : &lengths[entry];
        const std::vector<Value> results = run_scan(node, body, arguments, length, context);
        for (size_t index = 0; index < entries.size(); ++index) {
            entries[index].push_back(results[index].tensor());
        }
    }
    std::vector<Value> outputs;
    outputs.reserve(entries.size());
    for (const std::vector<Tensor>& parts : entries) {
        outputs.emplace_back(stack(parts, 0, context));
    }
    return outputs;
}

std::vector<Value> run_sequence_map(const Node& node, const Program& body, Inputs inputs,
                                    const ExecutionContext& context) {
    const size_t length = inputs[0].elements().size();
    std::vector<size_t> sequences;
    for (size_t index = 0; index < node.parameters.as<SequenceMapParameters>().mapped; ++index) {
        if (node.input(index)->facts.container == kSequenceOfTensors) {
            require(inputs[index].elements().size() == length, "the sequences differ in length");
            sequences.push_back(index);
        }
    }
    std::vector<Value> arguments(inputs.begin(), inputs.end());
    std::vector<std::vector<Value>> members(node.outputs().size());
    for (size_t position = 0; position < length; ++position) {
        for (const size_t index : sequences) {
            arguments[index] = inputs[index].elements()[position];
        }
        const std::vector<Value> results = body.run_as_body(arguments, context);
        for (size_t index = 0; index < members.size(); ++index) {
            members[index].push_back(context.devices->on_host(results[index]));
        }
    }
    std::vector<Value> outputs(members.size());
    std::ranges::transform(members, outputs.begin(), Value::sequence);
    return outputs;
}

/// Spare blocks are kept only for what a run returns, so anything else would be mapped anew each time.
ExecutionContext without_spare_outputs(ExecutionContext context) {
    context.spare_outputs = nullptr;
    return context;
}

std::vector<std::pair<size_t, Tensor>> make_results_resident(const Node& node, const Program& branch, Binder& binder) {
    std::vector<std::pair<size_t, Tensor>> results;
    for (size_t index = 0; index < node.outputs().size(); ++index) {
        const Edge& result = *branch.graph().outputs()[index];
        if (!result.is_constant()) {
            continue;
        }
        if (std::optional<Tensor> copy = binder.resident_copy(result.constant(), *node.outputs()[index])) {
            results.emplace_back(index, std::move(*copy));
        }
    }
    return results;
}

}  // namespace

std::vector<Value> ControlFlow::run_branch(Inputs inputs, const ExecutionContext& outer,
                                           Destinations destinations) const {
    const size_t second_half = 1 + body->graph().inputs().size();
    const bool gives_results = std::ranges::all_of(node.outputs(), &Edge::is_graph_output);
    const ExecutionContext context = gives_results ? outer : without_spare_outputs(outer);
    const bool takes_first = single_integer(inputs[0], "condition", context) != 0;
    std::vector<Value> results = takes_first
                                     ? body->run_as_body(inputs.subspan(1, second_half - 1), context, destinations)
                                     : else_branch->run_as_body(inputs.subspan(second_half), context, destinations);
    for (const auto& [index, tensor] : resident_results[takes_first ? 0 : 1]) {
        results[index] = tensor;
    }
    return results;
}

std::vector<Value> ControlFlow::operator()(Inputs inputs, const ExecutionContext& outer) const {
    if (else_branch != nullptr) {
        return run_branch(inputs, outer, std::nullopt);
    }
    const ExecutionContext context = without_spare_outputs(outer);
    if (node.is("Scan")) {
        return node.parameters.as<IterationParameters>().batched ? run_batched_scan(node, *body, inputs, context)
                                                                 : run_scan(node, *body, inputs, nullptr, context);
    }
    return node.is("Loop") ? run_loop(node, *body, inputs, context) : run_sequence_map(node, *body, inputs, context);
}

ControlFlow bind_control_flow(const Node& node, Binder& binder) {
    const auto compile = [&](Graph& graph) { return std::make_shared<const Program>(std::move(graph), binder); };
    if (const auto* choice = node.parameters.find<IfParameters>()) {
        ControlFlow flow{node, compile(*choice->then_branch), compile(*choice->else_branch)};
        flow.resident_results = {make_results_resident(node, *flow.body, binder),
                                 make_results_resident(node, *flow.else_branch, binder)};
        return flow;
    }
    return {node, compile(*node.subgraphs().front())};
}

}  // namespace sardonyx
