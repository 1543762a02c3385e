#include "runtime/planning/plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/tensor/tensor_elements.h"

namespace sardonyx {

void Step::for_each_buffer(FunctionRef<void(size_t buffer, bool writes)> visit) const {
    for (const Operand& input : inputs) {
        if (input.buffer != kNowhere) {
            visit(input.buffer, false);
        }
    }
    for (const Operand& output : outputs) {
        visit(output.buffer, true);
    }
    if (scratch != kNowhere) {
        visit(scratch, true);
    }
}

bool Plan::solve(std::span<const Tensor> tensors, std::vector<int64_t>& values) const {
    values.resize(sizes.values().size());
    // The symbols were made in this same order. Each takes the first number that it meets.
    size_t first_unmet = 0;
    const auto matches = [&](const Dim& dim, int64_t number) {
        if (!dim.is_fixed() && dim.expression()->id >= first_unmet) {
            values[dim.expression()->id] = number;
            first_unmet = dim.expression()->id + 1;
        }
        return value_of(dim, values) == number;
    };
    const auto all_match = [&](std::span<const Dim> expected, std::span<const int64_t> numbers) {
        bool match = expected.size() == numbers.size();
        for (size_t index = 0; match && index < numbers.size(); ++index) {
            match = matches(expected[index], numbers[index]);
        }
        return match;
    };
    for (size_t index = 0; index < inputs.size(); ++index) {
        if (!all_match(shape_of(inputs[index]), tensors[index].shape())) {
            return false;
        }
        if (inputs[index].constant != kNowhere) {
            const Constant& constant = constants[inputs[index].constant];
            if (constant.elements.empty() ? !identical(constant.tensor, tensors[index])
                                          : !all_match(constant.elements, to_integers(tensors[index]))) {
                return false;
            }
        }
    }
    return sizes.evaluate(values);
}

std::string Plan::describe_inputs() const {
    std::vector<std::string> shapes;
    for (const Operand& input : inputs) {
        std::vector<std::string> axes(input.rank);
        std::ranges::transform(shape_of(input), axes.begin(), formula);
        shapes.push_back(fmt::format("{}[{}]", type_name(input.type), fmt::join(axes, ", ")));
    }
    const std::vector<std::string> guards = sizes.describe_guards();
    return fmt::format("{}{}{}", fmt::join(shapes, ", "), guards.empty() ? "" : " if ", fmt::join(guards, ", "));
}

}  // namespace sardonyx
