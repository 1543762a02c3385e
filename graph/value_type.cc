#include "graph/value_type.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/tensor/sequences.h"

namespace sardonyx {
namespace {

ValueType member_type(const ValueType& sequence) {
    const ElementType keys = sequence.container.key_type;
    return {sequence.element_type, {keys == ElementType::kUndefined ? Value::Kind::kTensor : Value::Kind::kMap, keys}};
}

}  // namespace

bool ValueType::admits(const Value& value) const {
    if (value.kind() != container.kind) {
        return container.is_optional && value.kind() == Value::Kind::kNone;
    }
    switch (value.kind()) {
        case Value::Kind::kSequence:
            if (const std::span<const Value> table = Sequences::table_of(value); !table.empty()) {
                const ValueType member = member_type(*this);
                return member.container.kind == Value::Kind::kMap &&
                       table[0].tensor().type() == member.container.key_type &&
                       table[1].tensor().type() == member.element_type;
            }
            return std::ranges::all_of(value.elements(),
                                       [&](const Value& member) { return member_type(*this).admits(member); });
        case Value::Kind::kMap:
            return value.map_keys().type() == container.key_type && value.map_values().type() == element_type;
        default:
            return value.tensor().type() == element_type;
    }
}

std::string to_string(const ValueType& type) {
    if (type.container.is_optional) {
        return fmt::format("optional({})", to_string(type.required()));
    }
    switch (type.container.kind) {
        case Value::Kind::kSequence:
            return fmt::format("seq({})", to_string(member_type(type)));
        case Value::Kind::kMap:
            return fmt::format("map({},tensor({}))", type_name(type.container.key_type), type_name(type.element_type));
        default:
            return fmt::format("tensor({})", type_name(type.element_type));
    }
}

std::string describe_type(const Value& value) {
    switch (value.kind()) {
        case Value::Kind::kTensor:
            return to_string(ValueType{value.tensor().type()});
        case Value::Kind::kSequence:
            return fmt::format("seq({})", Sequences::length(value) == 0
                                              ? ""
                                              : describe_type(Sequences::at(value, Sequences::length(value) - 1)));
        case Value::Kind::kMap:
            return to_string(ValueType{value.map_values().type(), {Value::Kind::kMap, value.map_keys().type()}});
        default:
            return "none";
    }
}

}  // namespace sardonyx
