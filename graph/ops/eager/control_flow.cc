#include "graph/ops/eager/control_flow.h"

#include "core/fail.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

/// A value may be optional on one side and not on the other.
void require_same_type(const Facts& left, const Facts& right, std::string_view what, size_t index) {
    if (left.value_type().required() != right.value_type().required()) {
        fail(ErrorCode::kInvalidArgument, "{} {} is both {} and {}", what, index, to_string(left.value_type()),
             to_string(right.value_type()));
    }
}

std::vector<Facts> choice_types(const Node& node) {
    const std::vector<Edge*>& taken = node.parameters.as<IfParameters>().then_branch->outputs();
    const std::vector<Edge*>& other = node.parameters.as<IfParameters>().else_branch->outputs();
    require(taken.size() == other.size(), "one branch has {} outputs and the other {}", taken.size(), other.size());
    std::vector<Facts> results;
    for (size_t index = 0; index < taken.size(); ++index) {
        const Facts& alternative = other[index]->facts;
        require_same_type(taken[index]->facts, alternative, "output", index);
        Facts& result = results.emplace_back(taken[index]->facts.without_symbols());
        result.container.is_optional |= alternative.container.is_optional;
        if (result.rank() != alternative.rank()) {
            result.shape.reset();
        }
        for (size_t axis = 0; axis < result.rank().value_or(0); ++axis) {
            if ((*result.shape)[axis] != (*alternative.shape)[axis]) {
                (*result.shape)[axis] = Dim();
            }
        }
    }
    return results;
}

/// For Loop and Scan, whose carried values start at the given input of the node and output of the body.
std::vector<Facts> iteration_types(const Node& node, size_t first_input, size_t first_output) {
    const auto& iteration = node.parameters.as<IterationParameters>();
    const std::vector<Edge*>& outputs = iteration.body->outputs();
    const size_t carried = iteration.carried;
    require(outputs.size() >= first_output + carried, "the body needs at least {} outputs", first_output + carried);
    std::vector<Facts> results;
    for (size_t index = 0; first_output + index < outputs.size(); ++index) {
        const Facts& produced = outputs[first_output + index]->facts;
        if (index < carried) {
            require_same_type(node.input(first_input + index)->facts, produced, "carried value", index);
            Facts& last = results.emplace_back(Facts{.type = produced.type, .container = produced.container});
            if (!iteration.batched && produced.container.is_tensor()) {
                // The body's input has a rank only if the first value and every later one have it.
                last.shape = iteration.body->inputs()[first_input + index]->facts.without_symbols().shape;
            }
            continue;
        }
        require(produced.container.is_tensor(), "output {} is stacked, so it must be a tensor", index);
        Facts& stacked = results.emplace_back(produced.without_symbols());
        if (iteration.batched) {
            stacked.shape.reset();
        }
        if (stacked.shape) {
            const int64_t axis = iteration.stacked[index - carried].axis;
            stacked.shape->insert(normalize_axis(axis, stacked.shape->size() + 1), Dim());
        }
    }
    return results;
}

std::vector<Facts> loop_types(const Node& node) {
    const Facts& condition = node.parameters.as<IterationParameters>().body->outputs().front()->facts;
    require(condition.value_type() == ValueType{ElementType::kBool}, "the body's first output must be a bool tensor");
    return iteration_types(node, 2, 1);
}

std::vector<Facts> scan_types(const Node& node) {
    return iteration_types(node, 0, 0);
}

std::vector<Facts> sequence_map_types(const Node& node) {
    std::vector<Facts> results;
    for (const Edge* output : node.parameters.as<SequenceMapParameters>().body->outputs()) {
        require(output->facts.container.is_tensor(), "the body's outputs must be tensors");
        results.push_back({.type = output->facts.type, .container = kSequenceOfTensors});
    }
    return results;
}

Operator control_flow(std::string_view name, std::vector<InputRule> inputs, decltype(Operator::output_types) types) {
    inputs.push_back({.type = InputRule::Type::kValue, .optional = true});
    return {.name = name,
            .inputs = std::move(inputs),
            .output_types = types,
            .max_outputs = kAnyNumber,
            .variadic = true,
            .eager = true};
}

}  // namespace

std::vector<Operator> control_flow_operators() {
    return {
        control_flow("If", {kCondition}, choice_types),
        control_flow("Loop", {optional(kIndices), optional(kCondition)}, loop_types),
        control_flow("Scan", {}, scan_types),
        control_flow("SequenceMap", {}, sequence_map_types),
    };
}

}  // namespace sardonyx
