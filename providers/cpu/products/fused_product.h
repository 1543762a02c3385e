#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "graph/ops/products/conv.h"
#include "kernels/cpu/conv/convolution.h"
#include "providers/kernel.h"

// What all of the convolutions and matrix products share: their epilogues, and packing in a run.

namespace sardonyx::cpu {

/// Of a Conv.
inline ConvolutionShape convolution_shape(const Signature& signature) {
    return conv_parameters(signature.node).shape(signature.inputs[0], signature.inputs[kWeightsInput].shape);
}

/// Nothing if the kernels of that operator cannot apply the epilogue.
std::optional<EpilogueStages> find_stages(std::string_view op, const ElementwiseProgram& epilogue);

/// Throws where that finds nothing.
EpilogueStages stages_of(const Node& product, const ElementwiseProgram& epilogue);
EpilogueStages stages_of(const Node& product);

/// For the kernels that take no epilogue, which no fusion gives one.
void require_standard(const Node& node);

/// How a product needs its residual or its gate to lie.
inline Access operand_access(const EpilogueStages& stages) {
    return stages.has_gate ? kRowMajor : kAnyStrides;
}

/// The result of row-major data times one matrix.
inline Geometry matrix_result(const Signature& signature, int64_t columns) {
    Shape shape = signature.inputs[0].shape;
    shape.back() = columns;
    return Geometry::dense(signature.output.type, shape);
}

/// What the epilogue needs to know of a convolution or matrix product of any type.
struct BareProduct {
    Geometry result;  ///< Before any residual broadcasts it.
    size_t scratch_size = 0;
    bool may_overwrite_residual = true;
};

using Multiplication = std::function<void(const Operands&, void* output, const Epilogue&)>;

Routine with_separate_residual(const Signature& signature, const EpilogueStages& stages, const BareProduct& product,
                               Multiplication multiply);

/// `multiply` is called like a `Multiplication`. A residual that does not lie like the product is added in a pass of
/// its own.
template <typename Multiply>
Routine with_epilogue(const Signature& signature, const EpilogueStages& stages, const BareProduct& product,
                      Multiply multiply) {
    if (signature.has(kEpilogueInput) && !same_placement(signature.inputs[kEpilogueInput], product.result)) {
        return with_separate_residual(signature, stages, product, std::move(multiply));
    }
    Routine routine{.scratch_size = product.scratch_size};
    routine.execute = [activation = stages.activation, has_gate = stages.has_gate,
                       run = std::move(multiply)](const Operands& operands) {
        Epilogue epilogue{.bias = operands.input<float>(kBiasInput), .activation = activation};
        (has_gate ? epilogue.gate : epilogue.residual) = operands.input<float>(kEpilogueInput);
        run(operands, operands.output, epilogue);
    };
    if (stages.has_residual && product.may_overwrite_residual) {
        routine.overwritable_inputs = {kEpilogueInput};
    }
    return routine;
}

/// A float32 convolution or matrix product that is prepared for its shapes.
struct PreparedProduct {
    Geometry result;  ///< Before any residual broadcasts it.
    std::function<void(const GemmOperands&, std::byte* scratch, ThreadPool&)> run;
    size_t scratch_size = 0;
    bool may_overwrite_residual = true;

    /// The right operand, if it was packed at load. Otherwise each run packs it, with these two.
    const float* packed_weights = nullptr;
    int64_t packed_size = 0;
    std::function<void(const void* elements, float* packed, ThreadPool&)> pack;
};

/// Adds packing at run time, and the epilogue.
Routine product_routine(const Signature& signature, const EpilogueStages& stages, PreparedProduct product);

}  // namespace sardonyx::cpu
