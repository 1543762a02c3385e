// Operators that move elements, or pick some of them.

#include <algorithm>

#include "graph/ops/axes.h"
#include "graph/ops/math/ordering.h"
#include "graph/ops/nn/live_rows.h"
#include "graph/ops/tensor/assembling.h"
#include "graph/ops/tensor/indexing.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/job_sequence.h"
#include "kernels/cuda/movement/indexing.h"
#include "kernels/cuda/movement/movement.h"
#include "kernels/cuda/selection/hardmax.h"
#include "kernels/cuda/selection/top_k.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

/// It may have more inputs than a job, so they go in batches.
Routine prepare_concat(const Signature& signature) {
    const size_t axis = axis_of(signature.node, signature.output.rank());
    std::vector<Routine> batches;
    int64_t start = 0;
    for (size_t first = 0; first < signature.inputs.size(); first += kMaxInputs) {
        const auto inputs = signature.inputs.subspan(first, std::min(kMaxInputs, signature.inputs.size() - first));
        batches.push_back(routine_of(concatenate(inputs, signature.output, axis, start)));
        for (const Geometry& input : inputs) {
            start += input.shape[axis];
        }
    }
    return {[batches = std::move(batches)](const Operands& operands) {
        Operands rest = operands;
        for (size_t batch = 0; batch < batches.size(); ++batch) {
            rest.inputs = operands.inputs.subspan(batch * kMaxInputs);
            batches[batch].execute(rest);
        }
    }};
}

Job plan_tile(const Signature& signature) {
    return tile(signature.inputs[0], signature.output);
}

Job plan_pad(const Signature& signature) {
    const PadMode mode = signature.node.parameters.as<PadParameters>().mode;
    return pad(signature.inputs[0], signature.output, padding_of(signature.call())->before, mode);
}

Job plan_trilu(const Signature& signature) {
    const bool upper = signature.node.parameters.as<TriluParameters>().upper;
    return keep_triangle(signature.output, upper, optional_input(signature, 1).type);
}

/// For tuples of indices, the number of batch axes.
size_t indexed_axis(const Signature& signature) {
    const Node& node = signature.node;
    if (const auto* gather = node.parameters.find<GatherNdParameters>()) {
        return static_cast<size_t>(gather->batch_axes);
    }
    const size_t rank = signature.inputs[0].rank();
    const auto* scatter = node.parameters.find<ScatterParameters>();
    return scatter != nullptr ? normalize_axis(scatter->axis, rank) : axis_of(node, rank);
}

Kernel gathering(Indexing::Kind kind) {
    return kernel_of({kAnyStrides}, kRowMajor, [kind](const Signature& signature) {
        return gather({kind, indexed_axis(signature), signature.inputs[0], signature.inputs[1], signature.output});
    });
}

/// Runs `update` on an output that holds the first input, and so may take its place.
Routine updating_a_copy(const Signature& signature, Job update) {
    Job job{[copy = strided_copy(signature.inputs[0], signature.output)](const Addresses& at, Queue& queue) {
        if (at.inputs[0] != at.output) {
            copy.run(at, queue);
        }
    }};
    append(job, std::move(update));
    return routine_of(std::move(job), {0});
}

ScatterReduction reduction_of(const Node& node) {
    return node.parameters.as<ScatterParameters>().reduction;
}

Job plan_scatter(const Signature& signature) {
    const auto kind = signature.node.is("ScatterND") ? Indexing::Kind::kGatherNd : Indexing::Kind::kGatherElements;
    const Indexing indexing{kind, indexed_axis(signature), signature.output, signature.inputs[1], signature.inputs[2]};
    switch (reduction_of(signature.node)) {
        case ScatterReduction::kAdd:
            return scatter(indexing, BinaryKind::kAdd);
        case ScatterReduction::kMultiply:
            return scatter(indexing, BinaryKind::kMultiply);
        case ScatterReduction::kMin:
            return scatter(indexing, BinaryKind::kMin);
        case ScatterReduction::kMax:
            return scatter(indexing, BinaryKind::kMax);
        case ScatterReduction::kMean:
            return scatter_means(indexing);
        default:
            return scatter(indexing);
    }
}

Kernel bind_scatter(const BindRequest& request) {
    const Access updates = reduction_of(request.node) == ScatterReduction::kNone ? kAnyStrides : kRowMajor;
    return {{kAnyStrides, kAnyStrides, updates}, kRowMajor, [](const Signature& signature) {
                return updating_a_copy(signature, plan_scatter(signature));
            }};
}

const char* unsupported_scatter(const Node& node) {
    const ElementType type = data_type_of(node);
    if (reduction_of(node) == ScatterReduction::kMean && type == ElementType::kBool) {
        return "that averages bool";
    }
    const bool reduces = reduction_of(node) != ScatterReduction::kNone;
    return reduces && type == ElementType::kUInt64 ? "with a reduction of this type" : nullptr;
}

Routine prepare_tensor_scatter(const Signature& signature) {
    const auto& parameters = signature.node.parameters.as<TensorScatterParameters>();
    const size_t axis = normalize_axis(parameters.axis, signature.output.rank());
    Routine routine = updating_a_copy(
        signature, write_windows(signature.inputs[1], signature.output, axis, optional_input(signature, 2).type,
                                 parameters.mode == WriteMode::kCircular));
    routine.extended_input = 0;
    return routine;
}

Job plan_one_hot(const Signature& signature) {
    return one_hot(signature.inputs[0].type, signature.output, axis_of(signature.node, signature.output.rank()));
}

Job plan_reverse_sequence(const Signature& signature) {
    const bool time_first = signature.node.parameters.as<ReverseSequenceParameters>().time_first;
    return reverse_sequences(signature.output, signature.inputs[1].type, time_first);
}

Job plan_hardmax(const Signature& signature) {
    return hardmax(signature.inputs[0], axis_of(signature.node, signature.output.rank()));
}

Job plan_top_k(const Signature& signature) {
    const auto& parameters = signature.node.parameters.as<TopKParameters>();
    const size_t axis = normalize_axis(parameters.axis, signature.output.rank());
    return top_k(signature.inputs[0], axis, signature.output.shape[axis], parameters.largest);
}

}  // namespace

std::vector<KernelEntry> movement_entries() {
    using Kind = Indexing::Kind;
    return {
        {"Concat", Kernel{{kAnyStrides}, kAnyStrides, prepare_concat}, is_computable},
        {"Tile", kernel_of({kAnyStrides}, kAnyStrides, plan_tile), is_computable},
        {"Pad", kernel_of({kAnyStrides}, kAnyStrides, plan_pad), is_computable},
        {"Trilu", kernel_of({kRowMajor}, kRowMajor, plan_trilu), is_computable},
        {"Gather", gathering(Kind::kGather), is_computable},
        {kGatherRows, gathering(Kind::kGather), is_computable},
        {"GatherElements", gathering(Kind::kGatherElements), is_computable},
        {"GatherND", gathering(Kind::kGatherNd), is_computable},
        {"ScatterElements", bind_scatter, is_computable, unsupported_scatter},
        {"ScatterND", bind_scatter, is_computable, unsupported_scatter},
        {"TensorScatter", Kernel{{kAnyStrides, kRowMajor}, kRowMajor, prepare_tensor_scatter}, is_computable},
        {"OneHot", kernel_of({kRowMajor}, kRowMajor, plan_one_hot), is_computable},
        {"ReverseSequence", kernel_of({kRowMajor}, kRowMajor, plan_reverse_sequence), is_computable},
        {"Hardmax", kernel_of({kAnyStrides}, kRowMajor, plan_hardmax), is_device_float},
        {"TopK", kernel_of({kRowMajor}, kRowMajor, plan_top_k), is_computable},
    };
}

}  // namespace sardonyx::cuda
