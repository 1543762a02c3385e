#include "runtime/shape_forecast.h"

#include <algorithm>
#include <unordered_map>

#include "core/sequences.h"
#include "graph/ops/control_flow.h"
#include "runtime/control_flow.h"
#include "runtime/evaluation.h"
#include "sardonyx/error.h"

namespace sardonyx {
namespace {

/// Enough for any list of sizes, axes or scales.
constexpr int64_t kMostFollowedElements = 2 * kMaxRank;

bool is_short(const Facts& facts) {
    const Dim count = facts.shape ? product(*facts.shape) : Dim();
    return count.is_constant() && count.value() <= kMostFollowedElements && is_computable(facts.type);
}

Facts only_shape(const Facts& facts) {
    return {.type = facts.type, .shape = facts.shape, .container = facts.container};
}

/// What holds of a value that is one of the two.
Facts either_of(const Facts& first, const Facts& second) {
    Facts common = only_shape(first);
    if (first.rank() != second.rank()) {
        common.shape.reset();
    }
    for (size_t axis = 0; axis < common.rank().value_or(0); ++axis) {
        (*common.shape)[axis] = (*first.shape)[axis] == (*second.shape)[axis] ? (*first.shape)[axis] : Dim();
    }
    return common;
}

std::vector<Facts> forecast_choice(const ControlFlow& flow, std::span<const Facts> inputs, ThreadPool& pool) {
    const size_t second_half = 1 + flow.body->graph().inputs().size();
    std::vector<Facts> taken = forecast(*flow.body, inputs.subspan(1, second_half - 1), pool);
    std::vector<Facts> other = forecast(*flow.else_branch, inputs.subspan(second_half), pool);
    if (const std::optional<double> condition = inputs[0].single_number()) {
        return *condition != 0 ? taken : other;
    }
    std::ranges::transform(taken, other, taken.begin(), either_of);
    return taken;
}

/// `arguments` are those of the first iteration, whose carried values start at `first_input`, and `first_output` among
/// the body's outputs.
std::vector<Facts> forecast_iterations(const ControlFlow& flow, std::vector<Facts> arguments, size_t first_input,
                                       size_t first_output, Dim count, ThreadPool& pool) {
    const Attributes& attributes = flow.node.attributes;
    const auto carried = static_cast<size_t>(attributes.integer("carried"));
    for (size_t index = 0; index < first_input + carried; ++index) {
        arguments[index] = only_shape(arguments[index]);
    }
    std::vector<Facts> results = forecast(*flow.body, arguments, pool);
    results.erase(results.begin(), results.begin() + static_cast<std::ptrdiff_t>(first_output));
    results.resize(flow.node.outputs().size());
    for (size_t index = 0; index < results.size(); ++index) {
        Facts& result = results[index];
        result = either_of(result, index < carried ? arguments[first_input + index] : result);
        if (index >= carried && result.shape) {
            const int64_t axis = scan_setting(attributes, "scan_output_axes", index - carried);
            result.shape->insert(normalize_axis(axis, result.shape->size() + 1), count);
        }
    }
    return results;
}

std::vector<Facts> forecast_loop(const ControlFlow& flow, std::vector<Facts> inputs, ThreadPool& pool) {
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
    inputs[0] = {.type = ElementType::kInt64, .shape = Dims()};
    inputs[1] = {.type = ElementType::kBool, .shape = Dims()};
    return forecast_iterations(flow, std::move(inputs), 2, 1, count, pool);
}

std::vector<Facts> forecast_scan(const ControlFlow& flow, std::vector<Facts> inputs, ThreadPool& pool) {
    const Attributes& attributes = flow.node.attributes;
    Dim count;
    for (int64_t index = 0; index < attributes.integer("scanned"); ++index) {
        Facts& scanned = inputs[attributes.integer("carried") + index];
        const int64_t axis = scan_setting(attributes, "scan_input_axes", index);
        count = more_precise(count, scanned.dim(axis));
        scanned = without_axis(scanned, axis);
    }
    return forecast_iterations(flow, std::move(inputs), 0, 0, count, pool);
}

std::vector<Facts> forecast_control_flow(const ControlFlow& flow, std::vector<Facts> inputs, ThreadPool& pool) {
    if (flow.node.is("If")) {
        return forecast_choice(flow, inputs, pool);
    }
    if (flow.node.is("Loop")) {
        return forecast_loop(flow, std::move(inputs), pool);
    }
    const bool is_plain_scan = flow.node.is("Scan") && !flow.node.attributes.flag("batched");
    return is_plain_scan ? forecast_scan(flow, std::move(inputs), pool) : std::vector<Facts>();
}

std::vector<Facts> forecast_operator(const Instruction& instruction, const std::vector<Facts>& inputs,
                                     ThreadPool& pool) {
    const Node& node = *instruction.node;
    if (node.is("SequenceAt")) {
        return {{.type = inputs[0].type, .shape = inputs[0].shape}};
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
    if (!results.front().constant && node.op().can_run_early() && !node.op().custom && instruction.device == nullptr &&
        std::ranges::all_of(given, is_known) && std::ranges::all_of(results, is_short)) {
        std::ranges::transform(evaluate(instruction, given, pool), results.begin(), Facts::of);
    }
    return results;
}

/// It may tell of fewer outputs than there are.
std::vector<Facts> forecast_node(const Instruction& instruction, const std::vector<Facts>& inputs, ThreadPool& pool) {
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
Facts completed(Facts told, const Facts& at_load) {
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

Facts observe(const Value& value) {
    if (value.kind() == Value::Kind::kSequence && Sequences::length(value) > 0) {
        return only_shape(observe(Sequences::at(value, 0)));
    }
    if (value.kind() != Value::Kind::kTensor) {
        return {};
    }
    const Facts facts = Facts::of(value.tensor());
    return is_short(facts) ? facts : only_shape(facts);
}

Facts without_axis(const Facts& scanned, int64_t axis) {
    Facts part = only_shape(scanned);
    if (part.shape) {
        part.shape->erase(normalize_axis(axis, part.shape->size()));
    }
    return part;
}

std::vector<Facts> forecast(const Program& program, std::span<const Facts> inputs, ThreadPool& pool) {
    const Graph& graph = program.graph();
    std::unordered_map<const Edge*, Facts> told;
    const auto facts_of = [&](const std::vector<Edge*>& edges) {
        std::vector<Facts> facts(edges.size());
        for (size_t index = 0; index < edges.size(); ++index) {
            if (const auto entry = told.find(edges[index]); entry != told.end()) {
                facts[index] = entry->second;
            } else if (const Edge* edge = edges[index]) {
                facts[index] = edge->is_constant() ? observe(edge->constant()) : edge->facts.without_symbols();
            }
        }
        return facts;
    };
    const auto record = [&](const std::vector<Edge*>& edges, std::span<const Facts> facts) {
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
