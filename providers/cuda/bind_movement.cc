// Operators that move elements, and Resize.

#include "graph/ops/axes.h"
#include "graph/ops/nn/resizing.h"
#include "graph/ops/tensor/assembling.h"
#include "graph/ops/tensor/indexing.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/movement/movement.h"
#include "kernels/cuda/resample/resize.h"
#include "providers/cuda/cuda_stream.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

/// It may have more inputs than a job, so each is a job of its own.
Routine prepare_concat(const Signature& signature) {
    struct Part {
        Job copy;
        int64_t byte_offset;
    };

    const Geometry& output = signature.output;
    const size_t axis = axis_of(signature.node, output.rank());
    std::vector<Part> parts;
    int64_t byte_offset = 0;
    for (const Geometry& input : signature.inputs) {
        parts.push_back({strided_copy(input, {output.type, input.shape, output.strides}), byte_offset});
        byte_offset += input.shape[axis] * output.strides[axis] * static_cast<int64_t>(element_size(output.type));
    }
    return {[parts](const Operands& operands) {
        for (size_t index = 0; index < parts.size(); ++index) {
            const Addresses addresses{{operands.input(index)}, operands.result<std::byte>() + parts[index].byte_offset};
            static_cast<CudaStream*>(operands.stream)->run(parts[index].copy, addresses);
        }
    }};
}

Job plan_tile(const Signature& signature) {
    return pad(signature.inputs[0], signature.output, Shape(signature.output.rank()), PadMode::kWrap);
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

Job plan_scatter(Indexing::Kind kind, const Signature& signature) {
    const Job copy = strided_copy(signature.inputs[0], signature.output);
    const Job update =
        scatter({kind, indexed_axis(signature), signature.output, signature.inputs[1], signature.inputs[2]});
    const auto run = [copy, update](const Addresses& at, Queue& queue) {
        if (at.inputs[0] != at.output) {
            copy.run(at, queue);
        }
        update.run(at, queue);
    };
    return {run, update.scratch_size};
}

Kernel scattering(Indexing::Kind kind) {
    return kernel_of({kAnyStrides}, kRowMajor, std::bind_front(plan_scatter, kind), {0});
}

const char* unsupported_scatter(const Node& node) {
    return node.parameters.as<ScatterParameters>().reduction == ScatterReduction::kNone ? nullptr : "with a reduction";
}

Job plan_resize(const Signature& signature) {
    return resize(signature.inputs[0], signature.output, resolve_resize(signature.call()),
                  signature.node.parameters.as<ResizeParameters>().method);
}

const char* unsupported_resize(const Node& node) {
    const auto& parameters = node.parameters.as<ResizeParameters>();
    if (parameters.mapping == CoordinateMapping::kCrop) {
        return "that crops";
    }
    if (parameters.method.interpolation == Interpolation::kNearest) {
        return nullptr;
    }
    if (!is_device_float(node.output()->facts.type)) {
        return "that interpolates this type";
    }
    return parameters.method.antialias ? "with antialiasing" : nullptr;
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
        {"GatherElements", gathering(Kind::kGatherElements), is_computable},
        {"GatherND", gathering(Kind::kGatherNd), is_computable},
        {"ScatterElements", scattering(Kind::kGatherElements), is_computable, unsupported_scatter},
        {"ScatterND", scattering(Kind::kGatherNd), is_computable, unsupported_scatter},
        {"Resize", kernel_of({kAnyStrides}, kAnyStrides, plan_resize), is_computable, unsupported_resize},
    };
}

}  // namespace sardonyx::cuda
