// Sequences and optionals.

#include "graph/ops/eager/sequences.h"

#include "core/fail.h"
#include "graph/graph.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

constexpr InputRule kOptionalValue = optional(kAnyValue);

/// The type of the tensors in the sequence that is the first input.
ElementType member_type(const Node& node) {
    const Facts& sequence = node.input(0)->facts;
    if (sequence.container != kSequenceOfTensors) {
        fail(ErrorCode::kInvalidArgument, "input 0 is {}, but must be a sequence of tensors",
             to_string(sequence.value_type()));
    }
    return sequence.type;
}

std::vector<Facts> sequence_of(ElementType type) {
    return {{.type = type, .container = kSequenceOfTensors}};
}

std::vector<Facts> empty_sequence(const Node& node) {
    return sequence_of(node.parameters.as<EmptyValueParameters>().type.element_type);
}

std::vector<Facts> sequence_of_input(const Node& node) {
    return sequence_of(node.input(0)->facts.type);
}

std::vector<Facts> same_sequence(const Node& node) {
    return sequence_of(member_type(node));
}

std::vector<Facts> longer_sequence(const Node& node) {
    require(node.input(1)->facts.type == member_type(node), "a tensor of {} cannot join a sequence of {}",
            type_name(node.input(1)->facts.type), type_name(member_type(node)));
    return same_sequence(node);
}

std::vector<Facts> member(const Node& node) {
    return {{.type = member_type(node)}};
}

std::vector<Facts> length(const Node& node) {
    require(node.input(0)->facts.value_type().container.kind == Value::Kind::kSequence, "input 0 must be a sequence");
    return {{.type = ElementType::kInt64, .shape = Dims()}};
}

std::vector<Facts> wrapped(const Node& node) {
    const ValueType type =
        node.input(0) != nullptr ? node.input(0)->facts.value_type() : node.parameters.as<EmptyValueParameters>().type;
    return {{.type = type.element_type, .container = {type.container.kind, type.container.key_type, true}}};
}

std::vector<Facts> unwrapped(const Node& node) {
    const ValueType type = node.input(0)->facts.value_type().required();
    return {{.type = type.element_type, .container = type.container}};
}

std::vector<Facts> presence(const Node& /*node*/) {
    return {{.type = ElementType::kBool, .shape = Dims()}};
}

Operator eager(std::string_view name, std::vector<InputRule> inputs, decltype(Operator::output_types) types) {
    return {.name = name, .inputs = std::move(inputs), .data_types = is_any_type, .output_types = types, .eager = true};
}

}  // namespace

std::vector<Operator> sequence_operators() {
    Operator construct = eager("SequenceConstruct", {kData}, sequence_of_input);
    construct.variadic = true;
    return {
        construct,
        eager("SequenceEmpty", {}, empty_sequence),
        eager("SequenceInsert", {kAnyValue, kData, optional(kIndices)}, longer_sequence),
        eager("SequenceErase", {kAnyValue, optional(kIndices)}, same_sequence),
        eager("SequenceAt", {kAnyValue, kIndices}, member),
        eager("SequenceLength", {kAnyValue}, length),
        eager("SplitToSequence", {kData, optional(kIndices)}, sequence_of_input),
        eager("ConcatFromSequence", {kAnyValue}, member),
        eager("Optional", {kOptionalValue}, wrapped),
        eager("OptionalGetElement", {kAnyValue}, unwrapped),
        eager("OptionalHasElement", {kOptionalValue}, presence),
    };
}

}  // namespace sardonyx
