// Operators that depend on the order of the values along an axis.

#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/ops/math/ordering.h"
#include "kernels/cpu/movement/one_hot.h"
#include "kernels/cpu/reduce/arg_extremes.h"
#include "kernels/cpu/reduce/top_k.h"
#include "kernels/cpu/reduce/unique.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

Routine prepare_top_k(const Signature& signature) {
    const auto& parameters = signature.node.parameters.as<TopKParameters>();
    const size_t axis = normalize_axis(parameters.axis, signature.inputs[0].rank());
    const TopK top(signature.inputs[0], axis, signature.output.shape[axis], parameters.largest, signature.threads);
    const auto execute = [top](const Operands& operands) {
        top.run(operands.input(0), operands.output, operands.result<int64_t>(1), operands.scratch, operands.pool);
    };
    return {execute, top.scratch_size()};
}

Routine prepare_hardmax(const Signature& signature) {
    const size_t axis = axis_of(signature.node, signature.output.rank());
    const Geometry winners = Geometry::dense(ElementType::kInt64, signature.output.without_axis(axis).shape);
    const Tensor off_and_on = tensor_from_integers(signature.output.type, {2}, Integers{0, 1});
    const auto execute = [=, input = signature.inputs[0], output = signature.output](const Operands& operands) {
        auto* positions = reinterpret_cast<int64_t*>(operands.scratch);
        find_extremes(input, axis, true, false, operands.input(0), positions, operands.pool);
        write_one_hot(output, axis, {winners, positions}, off_and_on.data(), operands.output, operands.pool);
    };
    return {execute, winners.byte_size()};
}

Kernel bind_distinct_slices(const Node& node) {
    const auto slices = node.parameters.as<DistinctSlicesParameters>();
    return {.compute = [=](std::span<const Value> inputs, ThreadPool& /*pool*/) -> std::vector<Value> {
        const Tensor& data = inputs[0].tensor();
        const DistinctSlices distinct =
            find_distinct_slices(data, normalize_axis(slices.axis, data.shape().size()), slices.sorted);
        return {distinct.first_positions, distinct.inverse, distinct.occurrences};
    }};
}

}  // namespace

std::vector<KernelEntry> ordering_entries() {
    return {
        {"TopK", Kernel{{kRowMajor}, kRowMajor, prepare_top_k}},
        {"Hardmax", Kernel{{kAnyStrides}, kRowMajor, prepare_hardmax}},
        {"DistinctSlices", bind_distinct_slices},
    };
}

}  // namespace sardonyx::cpu
