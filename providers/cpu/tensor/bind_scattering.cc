// Operators that write where a tensor of indices says.

#include "core/fail.h"
#include "graph/ops/axes.h"
#include "graph/ops/tensor/indexing.h"
#include "kernels/cpu/movement/copy.h"
#include "kernels/cpu/movement/one_hot.h"
#include "kernels/cpu/movement/scattered_means.h"
#include "kernels/cpu/movement/scattering.h"
#include "kernels/cpu/movement/sequence_reversal.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

/// Null if updates replace what is there.
Combiner scatter_reduction(const Node& node) {
    const ElementType type = node.output()->facts.type;
    switch (node.parameters.as<ScatterParameters>().reduction) {
        case ScatterReduction::kAdd:
            return combiner(BinaryKind::kAdd, type);
        case ScatterReduction::kMultiply:
            return combiner(BinaryKind::kMultiply, type);
        case ScatterReduction::kMin:
            return combiner(BinaryKind::kMin, type);
        case ScatterReduction::kMax:
            return combiner(BinaryKind::kMax, type);
        default:
            return nullptr;
    }
}

size_t scattered_axis(const Signature& signature) {
    return normalize_axis(signature.node.parameters.as<ScatterParameters>().axis, signature.output.rank());
}

/// Runs `update` on an output that holds the first input, and so may take its place.
Routine updating_a_copy(const Signature& signature, const std::function<void(const Operands&)>& update) {
    const auto execute = [update, copy = StridedCopy(signature.inputs[0], signature.output)](const Operands& operands) {
        if (operands.input(0) != operands.output) {
            copy.run(operands.input(0), operands.output, operands.pool);
        }
        update(operands);
    };
    return {.execute = execute, .overwritable_inputs = {0}};
}

bool takes_means(const Node& node) {
    return node.parameters.as<ScatterParameters>().reduction == ScatterReduction::kMean;
}

Kernel bind_scattered_means(const Node& node) {
    const ElementType type = node.output()->facts.type;
    require(is_float(type) || is_integer(type), "the reduction 'mean' needs numbers, not {}", type_name(type));
    const auto prepare = [by_tuples = node.is("ScatterND")](const Signature& signature) {
        const Geometry data = signature.output;
        const Geometry indices = signature.inputs[1];
        const size_t axis = by_tuples ? 0 : scattered_axis(signature);
        Routine routine = updating_a_copy(signature, [=](const Operands& operands) {
            const Source places{indices, operands.input(1)};
            if (by_tuples) {
                average_into_slices(data, places, operands.input(2), operands.output, operands.scratch);
            } else {
                average_into_elements(data, places, axis, operands.input(2), operands.output, operands.scratch);
            }
        });
        routine.scratch_size =
            scattered_means_scratch(indices.axes(0, indices.rank() - (by_tuples ? 1 : 0)).element_count());
        return routine;
    };
    return {{kAnyStrides, kRowMajor}, kRowMajor, prepare};
}

Kernel bind_scatter_nd(const Node& node, WeightPacker* /*packer*/) {
    if (takes_means(node)) {
        return bind_scattered_means(node);
    }
    const auto prepare = [combine = scatter_reduction(node)](const Signature& signature) {
        const Geometry data = signature.output;
        return updating_a_copy(signature, [=, indices = signature.inputs[1]](const Operands& operands) {
            scatter_nd(data, {indices, operands.input(1)}, operands.input(2), combine, operands.output, operands.pool);
        });
    };
    return {{kAnyStrides, kRowMajor}, kRowMajor, prepare};
}

Kernel bind_scatter_elements(const Node& node, WeightPacker* /*packer*/) {
    if (takes_means(node)) {
        return bind_scattered_means(node);
    }
    const auto prepare = [combine = scatter_reduction(node)](const Signature& signature) {
        const Geometry data = signature.output;
        const size_t axis = scattered_axis(signature);
        return updating_a_copy(signature, [=, indices = signature.inputs[1]](const Operands& operands) {
            scatter_elements(data, {indices, operands.input(1)}, axis, operands.input(2), combine, operands.output,
                             operands.pool);
        });
    };
    return {{kAnyStrides, kRowMajor}, kRowMajor, prepare};
}

Kernel bind_tensor_scatter(const Node& node, WeightPacker* /*packer*/) {
    const auto prepare = [scatter = node.parameters.as<TensorScatterParameters>()](const Signature& signature) {
        const Geometry cache = signature.output;
        const Geometry update = signature.inputs[1];
        const std::optional<Geometry> starts = signature.has(2) ? std::optional(signature.inputs[2]) : std::nullopt;
        Routine routine = updating_a_copy(
            signature, [=, axis = normalize_axis(scatter.axis, cache.rank())](const Operands& operands) {
                scatter_windows(cache, {update, operands.input(1)},
                                starts ? std::optional(Source{*starts, operands.input(2)}) : std::nullopt, axis,
                                scatter.mode == WriteMode::kCircular, operands.output, operands.pool);
            });
        routine.extended_input = 0;
        return routine;
    };
    return {{kAnyStrides, kRowMajor}, kRowMajor, prepare};
}

Kernel bind_one_hot(const Node& /*node*/, WeightPacker* /*packer*/) {
    const auto prepare = [](const Signature& signature) {
        const size_t axis = axis_of(signature.node, signature.output.rank());
        return Routine{[axis, output = signature.output, indices = signature.inputs[0]](const Operands& operands) {
            write_one_hot(output, axis, {indices, operands.input(0)}, operands.input(2), operands.output,
                          operands.pool);
        }};
    };
    return {{kRowMajor}, kRowMajor, prepare};
}

Kernel bind_reverse_sequence(const Node& node, WeightPacker* /*packer*/) {
    const bool time_first = node.parameters.as<ReverseSequenceParameters>().time_first;
    const auto prepare = [time_first](const Signature& signature) {
        return Routine{[=, data = signature.inputs[0], lengths = signature.inputs[1]](const Operands& operands) {
            reverse_sequences({data, operands.input(0)}, {lengths, operands.input(1)}, time_first, operands.output,
                              operands.pool);
        }};
    };
    return {{kRowMajor}, kRowMajor, prepare};
}

}  // namespace

std::vector<KernelEntry> scattering_entries() {
    return {
        {"ScatterND", bind_scatter_nd},
        {"ScatterElements", bind_scatter_elements},
        {"TensorScatter", bind_tensor_scatter},
        {"OneHot", bind_one_hot},
        {"ReverseSequence", bind_reverse_sequence},
    };
}

}  // namespace sardonyx::cpu
