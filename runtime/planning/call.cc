#include "runtime/planning/call.h"

#include <fmt/format.h>

namespace sardonyx {

Call::Operand Call::Operand::of(const Value& value) {
    if (value.kind() != Value::Kind::kTensor) {
        return {.container = describe_type(value)};
    }
    return {value.tensor().type(), Shape(value.tensor().shape())};
}

std::string Call::describe() const {
    return fmt::format("{}, computing {}({})", origin(), op(), fmt::join(describe_operands(inputs), ", "));
}

std::vector<std::string> describe_operands(const std::vector<Call::Operand>& operands) {
    std::vector<std::string> described;
    for (const Call::Operand& operand : operands) {
        if (operand.type != ElementType::kUndefined) {
            described.push_back(fmt::format("{}{}", type_name(operand.type), to_string(operand.shape)));
        } else {
            described.push_back(operand.container.empty() ? "none" : operand.container);
        }
    }
    return described;
}

}  // namespace sardonyx
