// Integer products and convolutions, and products with block-quantised weights, in every form and with no packing.

#include "graph/ops/products/matmul.h"
#include "kernels/cpu/quantized/block_quantized_matmul.h"
#include "kernels/cpu/quantized/integer_convolution.h"
#include "kernels/cpu/quantized/integer_matmul.h"
#include "providers/cpu/products/fused_product.h"
#include "providers/cpu/products/quantized_products.h"

namespace sardonyx::cpu {
namespace {

template <typename Algorithm>
Routine integer_routine(const Algorithm& algorithm) {
    const auto execute = [algorithm](const Operands& operands) {
        algorithm.run({operands.input<std::byte>(0), operands.input<std::byte>(kDataZeroPointInput)},
                      {operands.input<std::byte>(kWeightsInput), operands.input<std::byte>(kWeightZeroPointsInput)},
                      operands.result<std::int32_t>(), operands.scratch, operands.pool);
    };
    return {execute, algorithm.scratch_size()};
}

}  // namespace

Routine prepare_integer_matmul(const Signature& signature) {
    const std::span<const Geometry> inputs = signature.inputs;
    return integer_routine(IntegerMatMul(inputs[0], inputs[kWeightsInput], inputs[kDataZeroPointInput],
                                         inputs[kWeightZeroPointsInput], signature.threads));
}

Routine prepare_integer_convolution(const Signature& signature) {
    return integer_routine(IntegerConvolution(convolution_shape(signature), signature.inputs[kWeightsInput],
                                              signature.inputs[kWeightZeroPointsInput], signature.threads));
}

Routine prepare_block_product(const Signature& signature) {
    const BlockFormat& format = matmul_parameters(signature.node).blocks;
    const BlockQuantizedMatMul product(signature.output.element_count() / format.columns, format, signature.threads);
    const auto execute = [product](const Operands& operands) {
        const BlockWeights::Memory weights{.codes = operands.input<std::uint8_t>(kWeightsInput),
                                           .scales = operands.input(kScalesInput),
                                           .zero_points = operands.input(kWeightZeroPointsInput),
                                           .groups = operands.input<std::int32_t>(kBlockIndicesInput)};
        product.run({operands.input<float>(0), weights, operands.input<float>(kBiasInput), operands.result<float>()},
                    operands.scratch, operands.pool);
    };
    return {execute, product.scratch_size()};
}

}  // namespace sardonyx::cpu
