#include <unordered_map>

#include "graph/ops/family_list.h"

namespace sardonyx {
namespace {

std::unordered_map<std::string_view, Operator> collect_operators() {
    std::unordered_map<std::string_view, Operator> operators;
    for (const auto family : kOperatorFamilies) {
        for (const Operator& op : family()) {
            operators.emplace(op.name, op);
        }
    }
    return operators;
}

}  // namespace

const Operator* find_operator(std::string_view name) {
    // Never destroyed, so that a session may run while the process exits.
    static const auto& operators = *new auto(collect_operators());
    const auto found = operators.find(name);
    return found != operators.end() ? &found->second : nullptr;
}

}  // namespace sardonyx
