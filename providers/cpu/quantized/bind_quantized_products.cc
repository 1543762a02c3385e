// Integer products and convolutions, and products with block-quantised weights, in every form and with no packing.

#include "kernels/cpu/quantized/block_quantized_matmul.h"
#include "kernels/cpu/quantized/integer_convolution.h"
#include "kernels/cpu/quantized/integer_matmul.h"
#include "providers/cpu/bindings.h"
#include "providers/cpu/math/fused_product.h"

namespace sardonyx::cpu {
namespace {

template <typename Algorithm>
Routine integer_routine(const Algorithm& algorithm) {
    const auto execute = [algorithm](const Operands& operands) {
        algorithm.run({operands.input<std::byte>(0), operands.input<std::byte>(2)},
                      {operands.input<std::byte>(1), operands.input<std::byte>(3)}, operands.result<std::int32_t>(),
                      operands.scratch, operands.pool);
    };
    return {execute, algorithm.scratch_size()};
}

Kernel bind_integer_matmul(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kContiguousRows, kContiguousRows, kRowMajor}, kRowMajor, [](const Signature& signature) {
                const std::span<const Geometry> inputs = signature.inputs;
                return integer_routine(IntegerMatMul(inputs[0], inputs[1], inputs[2], inputs[3], signature.threads));
            }};
}

Routine prepare_integer_convolution(const Signature& signature) {
    return integer_routine(
        IntegerConvolution(convolution_shape(signature), signature.inputs[1], signature.inputs[3], signature.threads));
}

Kernel bind_integer_convolution(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kContiguousRows, kRowMajor}, kRowMajor, prepare_integer_convolution};
}

Codebook codebook_named(std::string_view name) {
    if (name == "linear") {
        return Codebook::kLinear;
    }
    return name == "fp4" ? Codebook::kFloat4 : Codebook::kNormalFloat4;
}

Routine prepare_block_product(const Signature& signature) {
    const Inference& call = signature.call();
    const Attributes& attributes = call.attributes();
    const BlockFormat format{.depth = attributes.integer("K"),
                             .columns = attributes.integer("N"),
                             .bits = attributes.integer("bits"),
                             .block_size = attributes.integer("block_size"),
                             .codebook = codebook_named(attributes.text("codebook")),
                             .scale_type = call.input(2).type,
                             .zero_point_type = call.has(3) ? call.input(3).type : ElementType::kUInt8};
    const BlockQuantizedMatMul product(signature.output.element_count() / format.columns, format, signature.threads);
    const auto execute = [product](const Operands& operands) {
        const BlockWeights::Memory weights{.codes = operands.input<std::uint8_t>(1),
                                           .scales = operands.input(2),
                                           .zero_points = operands.input(3),
                                           .groups = operands.input<std::int32_t>(4)};
        product.run({operands.input<float>(0), weights, operands.input<float>(5), operands.result<float>()},
                    operands.scratch, operands.pool);
    };
    return {execute, product.scratch_size()};
}

Kernel bind_block_product(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kRowMajor}, kRowMajor, prepare_block_product};
}

}  // namespace

std::vector<Binding> quantized_product_bindings() {
    return {
        {"QuantizedMatMul", bind_integer_matmul},
        {"QuantizedConv", bind_integer_convolution},
        {"BlockQuantizedMatMul", bind_block_product, nearest_wide_float},
    };
}

}  // namespace sardonyx::cpu
