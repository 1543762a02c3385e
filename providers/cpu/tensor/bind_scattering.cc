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

Routine prepare_scatter_nd(Combiner combine, const Signature& signature) {
    const Geometry data = signature.output;
    return updating_a_copy(signature, [=, indices = signature.inputs[1]](const Operands& operands) {
        scatter_nd(data, {indices, operands.input(1)}, operands.input(2), combine, operands.output, operands.pool);
    });
}

Routine prepare_scatter_elements(Combiner combine, const Signature& signature) {
    const Geometry data = signature.output;
    const size_t axis = scattered_axis(signature);
    return updating_a_copy(signature, [=, indices = signature.inputs[1]](const Operands& operands) {
        scatter_elements(data, {indices, operands.input(1)}, axis, operands.input(2), combine, operands.output,
                         operands.pool);
    });
}

Kernel bind_scatter(const Node& node) {
    if (node.parameters.as<ScatterParameters>().reduction == ScatterReduction::kMean) {
        return bind_scattered_means(node);
    }
    const auto prepare = node.is("ScatterND") ? prepare_scatter_nd : prepare_scatter_elements;
    return {{kAnyStrides, kRowMajor}, kRowMajor, std::bind_front(prepare, scatter_reduction(node))};
}

Routine prepare_tensor_scatter(const Signature& signature) {
    const auto scatter = signature.node.parameters.as<TensorScatterParameters>();
    const Geometry cache = signature.output;
    const Geometry update = signature.inputs[1];
    const std::optional<Geometry> starts = signature.has(2) ? std::optional(signature.inputs[2]) : std::nullopt;
    Routine routine =
        updating_a_copy(signature, [=, axis = normalize_axis(scatter.axis, cache.rank())](const Operands& operands) {
            scatter_windows(cache, {update, operands.input(1)},
                            starts ? std::optional(Source{*starts, operands.input(2)}) : std::nullopt, axis,
                            scatter.mode == WriteMode::kCircular, operands.output, operands.pool);
        });
    routine.extended_input = 0;
    return routine;
}

Routine prepare_one_hot(const Signature& signature) {
    const size_t axis = axis_of(signature.node, signature.output.rank());
    return {[axis, output = signature.output, indices = signature.inputs[0]](const Operands& operands) {
        write_one_hot(output, axis, {indices, operands.input(0)}, operands.input(2), operands.output, operands.pool);
    }};
}

Routine prepare_reverse_sequence(const Signature& signature) {
    const bool time_first = signature.node.parameters.as<ReverseSequenceParameters>().time_first;
    return {[=, data = signature.inputs[0], lengths = signature.inputs[1]](const Operands& operands) {
        reverse_sequences({data, operands.input(0)}, {lengths, operands.input(1)}, time_first, operands.output,
                          operands.pool);
    }};
}

}  // namespace

std::vector<KernelEntry> scattering_entries() {
    return {
        {"ScatterND", bind_scatter},
        {"ScatterElements", bind_scatter},
        {"TensorScatter", Kernel{{kAnyStrides, kRowMajor}, kRowMajor, prepare_tensor_scatter}},
        {"OneHot", Kernel{{kRowMajor}, kRowMajor, prepare_one_hot}},
        {"ReverseSequence", Kernel{{kRowMajor}, kRowMajor, prepare_reverse_sequence}},
    };
}

}  // namespace sardonyx::cpu
