// Operators that move or make elements without computing with them.

#include "graph/ops/axes.h"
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

Kernel bind_concat(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kAnyStrides}, kAnyStrides, [](const Signature& signature) {
                return assemble(Assembly::concatenation(signature.inputs, signature.output,
                                                        axis_of(signature.node, signature.output.rank())));
            }};
}

Kernel bind_tile(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kAnyStrides}, kAnyStrides, [](const Signature& signature) {
                return assemble(Assembly::tiling(signature.inputs[0], signature.output));
            }};
}

Kernel bind_pad(const Node& node, WeightPacker* /*packer*/) {
    return {{kAnyStrides}, kAnyStrides, [mode = node.parameters.as<PadParameters>().mode](const Signature& signature) {
                const Assembly padding = Assembly::padding(signature.inputs[0], signature.output,
                                                           padding_of(signature.call())->before, mode);
                return Routine{[padding](const Operands& operands) {
                    constexpr int64_t kZero = 0;
                    const void* value = operands.input(2) != nullptr ? operands.input(2) : &kZero;
                    padding.run(std::array{operands.input(0), value}, operands.output, operands.pool);
                }};
            }};
}

Kernel bind_trilu(const Node& node, WeightPacker* /*packer*/) {
    return {{kRowMajor}, kRowMajor, [upper = node.parameters.as<TriluParameters>().upper](const Signature& signature) {
                return Routine{[upper, inputs = std::vector(signature.inputs.begin(), signature.inputs.end())](
                                   const Operands& operands) {
                    const int64_t diagonal = inputs.size() > 1 ? read_index({inputs[1], operands.input(1)}, 0) : 0;
                    keep_triangle({inputs[0], operands.input(0)}, diagonal, upper, operands.output, operands.pool);
                }};
            }};
}

using GatherFunction = void (*)(const Source&, const Source&, size_t, void*, ThreadPool&);

Routine gathering(GatherFunction function, const Signature& signature, size_t axis) {
    return {[=, data = signature.inputs[0], indices = signature.inputs[1]](const Operands& operands) {
        function({data, operands.input(0)}, {indices, operands.input(1)}, axis, operands.output, operands.pool);
    }};
}

template <GatherFunction kFunction>
Kernel bind_gather_along_axis(const Node& /*node*/, WeightPacker* /*packer*/) {
    // Slices are copied as bytes, so a table can stay where it lies in a mapped file.
    constexpr Access kTable{.kind = Access::Kind::kDense, .alignment = 1};
    return {{kTable, kRowMajor}, kRowMajor, [](const Signature& signature) {
                return gathering(kFunction, signature, axis_of(signature.node, signature.inputs[0].rank()));
            }};
}

Kernel bind_gather_nd(const Node& node, WeightPacker* /*packer*/) {
    const auto batch_axes = static_cast<size_t>(node.parameters.as<GatherNdParameters>().batch_axes);
    return {{kRowMajor}, kRowMajor, [=](const Signature& signature) {
                return gathering(gather_nd, signature, batch_axes);
            }};
}

Kernel bind_range(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {
        {kAnyStrides}, kRowMajor, [](const Signature& signature) {
            return Routine{[type = signature.output.type, count = signature.output.shape[0]](const Operands& operands) {
                fill_range(type, operands.input(0), operands.input(2), operands.output, count);
            }};
        }};
}

Kernel bind_count_true(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kRowMajor}, kRowMajor, [](const Signature& signature) {
                return Routine{[mask = signature.inputs[0]](const Operands& operands) {
                    *operands.result<int64_t>() = count_true({mask, operands.input(0)});
                }};
            }};
}

Kernel bind_non_zero(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {
        {kRowMajor}, kRowMajor, [](const Signature& signature) {
            return Routine{[mask = signature.inputs[0], count = signature.output.shape[1]](const Operands& operands) {
                list_true({mask, operands.input(0)}, count, operands.result<int64_t>());
            }};
        }};
}

}  // namespace

std::vector<KernelEntry> movement_entries() {
    return {
        {"Concat", bind_concat},
        {"Tile", bind_tile},
        {"Pad", bind_pad},
        {"Trilu", bind_trilu},
        {"Gather", bind_gather_along_axis<gather>},
        {"GatherElements", bind_gather_along_axis<gather_elements>},
        {"GatherND", bind_gather_nd},
        {"Range", bind_range},
        {"CountTrue", bind_count_true},
        {"NonZero", bind_non_zero},
    };
}

}  // namespace sardonyx::cpu
