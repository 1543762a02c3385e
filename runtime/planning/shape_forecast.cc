#include "runtime/planning/shape_forecast.h"

#include <algorithm>
#include <unordered_map>

#include "core/tensor/sequences.h"
#include "graph/ops/eager/control_flow.h"
#include "runtime/execution/control_flow.h"
#include "runtime/placement/evaluation.h"
#include "sardonyx/error.h"

namespace sardonyx {
namespace {

/// Enough for any list of sizes, axes or scales.
constexpr int64_t kMostFollowedElements = 2 * kMaxRank;

bool is_short(const Facts& facts) {
    const Dim count = facts.shape ? product(*facts.shape) : Dim();
    return count.is_constant() && count.value() <= kMostFollowedElements && is_computable(facts.type);
}

/// Nothing is told of any other value.
Facts facts_of_tensor(const Value& value) {
    if (value.kind() != Value::Kind::kTensor) {
        return {};
    }
    const Facts facts = Facts::of(value.tensor());
    return is_short(facts) ? facts : only_shape(facts);
}

std::vector<Forecast> forecast_choice(const ControlFlow& flow, std::span<const Forecast> inputs, ThreadPool& pool) {
    const size_t second_half = 1 + flow.body->graph().inputs().size();
    std::vector<Forecast> taken = forecast(*flow.body, inputs.subspan(1, second_half - 1), pool);
    std::vector<Forecast> other = forecast(*flow.else_branch, inputs.subspan(second_half), pool);
    if (const std::optional<double> condition = inputs[0].single_number()) {
        return *condition != 0 ? taken : other;
    }
    std::ranges::transform(taken, other, taken.begin(), either_of);
    return taken;
}

Forecast without_elements(const Forecast& value) {
    Forecast shape(only_shape(value));
    shape.length = value.length;
    if (value.member) {
        shape.member = [member = value.member](int64_t position) { return only_shape(member(position)); };
    }
    return shape;
}

/// A carried sequence is taken to grow in each iteration as it does in the first.
Forecast after_iterations(const Forecast& initial, const Forecast& after_one, Dim count) {
    Forecast last = either_of(after_one, initial);
    if (const Dim length = initial.length + (after_one.length - initial.length) * count;
        !last.length.is_constant() && length.is_constant() && length.value() >= 0) {
        last.length = length;
        // What is appended comes after the members that were there.
        if (length.value() > after_one.length.value() && after_one.length.value() > initial.length.value()) {
            last.member = [after_one, kept = initial.length.value()](int64_t position) {
                const int64_t growth = after_one.length.value() - kept;
                return only_shape(after_one.member_at(position < kept ? position : kept + (position - kept) % growth));
            };
        } else if (count == Dim(1)) {
            last = without_elements(after_one);
        }
    }
    return last;
}

/// `arguments` are those of the first iteration, whose carried values start at `first_input`, and `first_output` among
/// the body's outputs.
std::vector<Forecast> forecast_iterations(const ControlFlow& flow, std::vector<Forecast> arguments, size_t first_input,
                                          size_t first_output, Dim count, ThreadPool& pool) {
    const auto& iteration = flow.node.parameters.as<IterationParameters>();
    const size_t carried = iteration.carried;
    for (size_t index = 0; index < first_input + carried; ++index) {
        // Their elements change from one iteration to the next.
        arguments[index] = without_elements(arguments[index]);
    }
    std::vector<Forecast> results = forecast(*flow.body, arguments, pool);
    results.erase(results.begin(), results.begin() + static_cast<std::ptrdiff_t>(first_output));
    results.resize(flow.node.outputs().size());
    for (size_t index = 0; index < results.size(); ++index) {
        Forecast& result = results[index];
        result = index < carried ? after_iterations(arguments[first_input + index], result, count)
                                 : without_elements(result);
        if (index >= carried && result.shape) {
            const int64_t axis = iteration.stacked[index - carried].axis;
            result.shape->insert(normalize_axis(axis, result.shape->size() + 1), count);
        }
    }
    return results;
}

std::vector<Forecast> forecast_loop(const ControlFlow& flow, std::vector<Forecast> inputs, ThreadPool& pool) {
    inputs.resize(std::max<size_t>(inputs.size(), 2));
    // The condition of an exporter's counted loop is true, and passes through the body.
    const Graph& body = flow.body->graph();
    const Edge* goes_on = body.outputs().front();
    while (goes_on->producer() != nullptr && goes_on->producer()->is("Identity")) {
        goes_on = goes_on->producer()->input(0);
    }
    const bool never_stops = (flow.node.input(1) == nullptr || inputs[1].single_number() == 1) &&
                             (goes_on == body.inputs()[1] || goes_on->facts.single_number() == 1);
    const Dims limit = inputs[0].symbolic_elements().value_or(Dims());
    const bool is_counted = never_stops && limit.size() == 1 && limit[0].is_constant();
    const Dim count = is_counted ? Dim(std::max<int64_t>(limit[0].value(), 0)) : Dim();
    inputs[0] = Forecast(Facts{.type = ElementType::kInt64, .shape = Dims()});
    inputs[1] = Forecast(Facts{.type = ElementType::kBool, .shape = Dims()});
    return forecast_iterations(flow, std::move(inputs), 2, 1, count, pool);
}

std::vector<Forecast> forecast_scan(const ControlFlow& flow, std::vector<Forecast> inputs, ThreadPool& pool) {
    const auto& iteration = flow.node.parameters.as<IterationParameters>();
    Dim count;
    for (size_t index = 0; index < iteration.scanned.size(); ++index) {
        Forecast& scanned = inputs[iteration.carried + index];
        const int64_t axis = iteration.scanned[index].axis;
        count = more_precise(count, scanned.dim(axis));
        scanned = without_axis(scanned, axis);
    }
    return forecast_iterations(flow, std::move(inputs), 0, 0, count, pool);
}

/// Of one iteration, or of any if there is no position.
std::vector<Forecast> forecast_mapping(const ControlFlow& flow, std::vector<Forecast> inputs,
                                       std::optional<int64_t> position, ThreadPool& pool) {
    for (size_t index = 0; index < flow.node.parameters.as<SequenceMapParameters>().mapped; ++index) {
        Forecast& input = inputs[index];
        if (flow.node.input(index)->facts.container == kSequenceOfTensors) {
            const bool has_it = position && input.length.is_constant() && *position < input.length.value();
            input = Forecast(has_it ? input.member_at(*position) : only_shape(input));
        }
    }
    return forecast(*flow.body, inputs, pool);
}

std::vector<Forecast> forecast_sequence_map(const ControlFlow& flow, const std::vector<Forecast>& inputs,
                                            ThreadPool& pool) {
    std::vector<Forecast> results = forecast_mapping(flow, inputs, std::nullopt, pool);
    const Dim length = inputs[0].length;
    for (size_t index = 0; index < results.size(); ++index) {
        Forecast& result = results[index];
        result = without_elements(result);
        result.length = length;
        if (length.is_constant() && !(result.shape && to_shape(*result.shape))) {
            result = sequence_of(length.value(), [&flow, inputs, index, &pool](int64_t position) -> Facts {
                return forecast_mapping(flow, inputs, position, pool)[index];
            });
        }
    }
    return results;
}

std::vector<Forecast> forecast_control_flow(const ControlFlow& flow, std::vector<Forecast> inputs, ThreadPool& pool) {
    if (flow.node.is("If")) {
        return forecast_choice(flow, inputs, pool);
    }
    if (flow.node.is("Loop")) {
        return forecast_loop(flow, std::move(inputs), pool);
    }
    if (flow.node.is("SequenceMap")) {
        return forecast_sequence_map(flow, inputs, pool);
    }
    const bool is_plain_scan = flow.node.is("Scan") && !flow.node.parameters.as<IterationParameters>().batched;
    return is_plain_scan ? forecast_scan(flow, std::move(inputs), pool) : std::vector<Forecast>();
}

std::vector<Forecast> forecast_operator(const Instruction& instruction, const std::vector<Forecast>& inputs,
                                        ThreadPool& pool) {
    const Node& node = *instruction.node;
    if (std::optional<Forecast> result = forecast_sequence_operator(node, inputs)) {
        return {*std::move(result)};
    }
    std::vector<const Facts*> given;
    given.reserve(inputs.size());
    for (size_t index = 0; index < inputs.size(); ++index) {
        given.push_back(node.input(index) != nullptr ? &inputs[index] : nullptr);
    }
    std::vector<Facts> results = Inference(node, given).outputs();
    results.front().constant = results.front().tensor_from_elements();

    // Shape functions follow only int64 arithmetic, and sizes are also computed in floats.
    const auto is_known = [](const Facts* input) { return input == nullptr || input->constant; };
    if (!results.front().constant && node.op().can_run_early() && !node.op().custom &&
        std::ranges::all_of(given, is_known) && std::ranges::all_of(results, is_short)) {
        // The node's own kernel may be a device's.
        const Provider& cpu = *instruction.fallback;
        if (const ElementType type = data_type_of(node); cpu.working_type(node, type) == type) {
            std::ranges::transform(evaluate(node, given, cpu, pool), results.begin(), Facts::of);
        }
    }
    return {results.begin(), results.end()};
}

/// It may tell of fewer outputs than there are.
std::vector<Forecast> forecast_node(const Instruction& instruction, const std::vector<Forecast>& inputs,
                                    ThreadPool& pool) {
    try {
        const auto* flow = instruction.run_eagerly.target<ControlFlow>();
        return flow != nullptr ? forecast_control_flow(*flow, inputs, pool)
                               : forecast_operator(instruction, inputs, pool);
    } catch (const Error& error) {
        // What does not fit is no fault in a body that does not run.
        if (error.code() != ErrorCode::kInvalidArgument) {
            throw;
        }
        return {};
    }
}

/// Fills the gaps of a forecast with what was known at load.
Forecast completed(Forecast told, const Facts& at_load) {
    const Facts known = at_load.without_symbols();
    told.type = known.type;
    told.container = known.container;
    if (!told.shape) {
        told.shape = known.shape;
    } else if (told.rank() == known.rank()) {
        std::ranges::transform(*told.shape, *known.shape, told.shape->begin(), more_precise);
    }
    return told;
}

}  // namespace

Forecast observe(const Value& value) {
    if (value.kind() == Value::Kind::kSequence) {
        return sequence_of(static_cast<int64_t>(Sequences::length(value)),
                           [value](int64_t position) { return facts_of_tensor(Sequences::at(value, position)); });
    }
    return Forecast(facts_of_tensor(value));
}

Forecast without_axis(const Facts& scanned, int64_t axis) {
    Forecast part(only_shape(scanned));
    if (part.shape) {
        part.shape->erase(normalize_axis(axis, part.shape->size()));
    }
    return part;
}

std::vector<Forecast> forecast(const Program& program, std::span<const Forecast> inputs, ThreadPool& pool) {
    const Graph& graph = program.graph();
    std::unordered_map<const Edge*, Forecast> told;
    const auto facts_of = [&](const std::vector<Edge*>& edges) {
        std::vector<Forecast> facts(edges.size());
        for (size_t index = 0; index < edges.size(); ++index) {
            if (const auto entry = told.find(edges[index]); entry != told.end()) {
                facts[index] = entry->second;
            } else if (const Edge* edge = edges[index]) {
                facts[index] =
                    edge->is_constant() ? observe(edge->constant()) : Forecast(edge->facts.without_symbols());
            }
        }
        return facts;
    };
    const auto record = [&](const std::vector<Edge*>& edges, std::span<const Forecast> facts) {
        for (size_t index = 0; index < std::min(edges.size(), facts.size()); ++index) {
            told[edges[index]] = completed(facts[index], edges[index]->facts);
        }
    };
    record(graph.inputs(), inputs);
    for (const Segment& segment : program.segments()) {
        for (const Instruction* instruction : segment.instructions) {
            const Node& node = *instruction->node;
            record(node.outputs(), forecast_node(*instruction, facts_of(node.inputs()), pool));
        }
    }
    return facts_of(graph.outputs());
}

}  // namespace sardonyx
