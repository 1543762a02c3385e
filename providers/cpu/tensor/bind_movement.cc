// Operators that move or make elements without computing with them.

#include "graph/ops/axes.h"
#include "graph/ops/nn/live_rows.h"
#include "graph/ops/tensor/assembling.h"
#include "graph/ops/tensor/indexing.h"
#include "kernels/cpu/elementwise/range.h"
#include "kernels/cpu/movement/assembly.h"
#include "kernels/cpu/movement/indexing.h"
#include "kernels/cpu/movement/triangle.h"
#include "kernels/cpu/movement/true_elements.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

Routine assemble(const Assembly& assembly) {
    return {[assembly](const Operands& operands) { assembly.run(operands.inputs, operands.output, operands.pool); }};
}

Routine prepare_concat(const Signature& signature) {
    return assemble(
        Assembly::concatenation(signature.inputs, signature.output, axis_of(signature.node, signature.output.rank())));
}

Routine prepare_tile(const Signature& signature) {
    return assemble(Assembly::tiling(signature.inputs[0], signature.output));
}

Routine prepare_pad(const Signature& signature) {
    const PadMode mode = signature.node.parameters.as<PadParameters>().mode;
    const Assembly padding =
        Assembly::padding(signature.inputs[0], signature.output, padding_of(signature.call())->before, mode);
    return {[padding](const Operands& operands) {
        constexpr int64_t kZero = 0;
        const void* value = operands.input(2) != nullptr ? operands.input(2) : &kZero;
        padding.run(std::array{operands.input(0), value}, operands.output, operands.pool);
    }};
}

Routine prepare_trilu(const Signature& signature) {
    const bool upper = signature.node.parameters.as<TriluParameters>().upper;
    return {[upper, inputs = std::vector(signature.inputs.begin(), signature.inputs.end())](const Operands& operands) {
        const int64_t diagonal = inputs.size() > 1 ? read_index({inputs[1], operands.input(1)}, 0) : 0;
        keep_triangle({inputs[0], operands.input(0)}, diagonal, upper, operands.output, operands.pool);
    }};
}

using GatherFunction = void (*)(const Source&, const Source&, size_t, void*, ThreadPool&);

Routine gathering(GatherFunction function, const Signature& signature, size_t axis) {
    return {[=, data = signature.inputs[0], indices = signature.inputs[1]](const Operands& operands) {
        function({data, operands.input(0)}, {indices, operands.input(1)}, axis, operands.output, operands.pool);
    }};
}

Kernel along_axis(GatherFunction function) {
    // Slices are copied as bytes, so a table can stay where it lies in a mapped file.
    constexpr Access kTable{.kind = Access::Kind::kDense, .alignment = 1};
    return {{kTable, kRowMajor}, kRowMajor, [function](const Signature& signature) {
                return gathering(function, signature, axis_of(signature.node, signature.inputs[0].rank()));
            }};
}

Routine prepare_gather_nd(const Signature& signature) {
    const int64_t batch_axes = signature.node.parameters.as<GatherNdParameters>().batch_axes;
    return gathering(gather_nd, signature, static_cast<size_t>(batch_axes));
}

Routine prepare_range(const Signature& signature) {
    return {[type = signature.output.type, count = signature.output.shape[0]](const Operands& operands) {
        fill_range(type, operands.input(0), operands.input(2), operands.output, count);
    }};
}

Routine prepare_count_true(const Signature& signature) {
    return {[mask = signature.inputs[0]](const Operands& operands) {
        *operands.result<int64_t>() = count_true({mask, operands.input(0)});
    }};
}

Routine prepare_non_zero(const Signature& signature) {
    return {[mask = signature.inputs[0], count = signature.output.shape[1]](const Operands& operands) {
        list_true({mask, operands.input(0)}, count, operands.result<int64_t>());
    }};
}

}  // namespace

std::vector<KernelEntry> movement_entries() {
    return {
        {"Concat", Kernel{{kAnyStrides}, kAnyStrides, prepare_concat}},
        {"Tile", Kernel{{kAnyStrides}, kAnyStrides, prepare_tile}},
        {"Pad", Kernel{{kAnyStrides}, kAnyStrides, prepare_pad}},
        {"Trilu", Kernel{{kRowMajor}, kRowMajor, prepare_trilu}},
        {"Gather", along_axis(gather)},
        {kGatherRows, along_axis(gather)},
        {"GatherElements", along_axis(gather_elements)},
        {"GatherND", Kernel{{kRowMajor}, kRowMajor, prepare_gather_nd}},
        {"Range", Kernel{{kAnyStrides}, kRowMajor, prepare_range}},
        {"CountTrue", Kernel{{kRowMajor}, kRowMajor, prepare_count_true}},
        {"NonZero", Kernel{{kRowMajor}, kRowMajor, prepare_non_zero}},
    };
}

}  // namespace sardonyx::cpu
