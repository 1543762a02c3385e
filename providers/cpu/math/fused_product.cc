#include "providers/cpu/math/fused_product.h"

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/rounding.h"
#include "graph/ops/math/epilogue.h"
#include "graph/ops/nn/windows.h"
#include "kernels/cpu/elementwise/elementwise.h"

namespace sardonyx::cpu {
namespace {

/// Makes room at the end of the scratch memory, and returns where.
size_t reserve(size_t& scratch_size, size_t bytes) {
    const size_t offset = round_up(scratch_size, kAlignment);
    scratch_size = checked_add(offset, bytes);
    return offset;
}

Routine with_separate_residual(const Signature& signature, const BareProduct& product,
                               const UnaryFunction& activation) {
    size_t scratch_size = product.scratch_size;
    const size_t result_offset = reserve(scratch_size, product.result.byte_size());
    const Geometry& output = signature.output;
    const Elementwise add(binary_rows(BinaryKind::kAdd, output.type),
                          std::array{product.result, signature.inputs[kResidualInput]}, output);
    const Elementwise activate(unary_rows(activation, output.type), {&output, 1}, output);
    const auto execute = [=, multiply = product.multiply](const Operands& operands) {
        std::byte* const result = operands.scratch + result_offset;
        multiply(operands, result, {.bias = operands.input<float>(kBiasInput)});
        add.run(std::array<const void*, 2>{result, operands.input(kResidualInput)}, operands.output, operands.pool);
        if (activation.kind != UnaryKind::kIdentity) {
            activate.run(std::array<const void*, 1>{operands.output}, operands.output, operands.pool);
        }
    };
    return {execute, scratch_size};
}

}  // namespace

ConvolutionShape convolution_shape(const Signature& signature) {
    const Attributes& attributes = signature.node.attributes;
    const Shape& weights = signature.inputs[1].shape;
    return {.input = signature.inputs[0],
            .window = resolve_window(attributes, signature.inputs[0].shape, weights.from(2)),
            .filters = weights[0],
            .groups = attributes.integer("group", 1)};
}

Access residual_access(const Node& node) {
    return node.op().internal && node.attributes.flag(kGatedAttribute) ? kRowMajor : kAnyStrides;
}

Routine with_epilogue(const Signature& signature, BareProduct product, const UnaryFunction& activation) {
    const bool has_residual = signature.has(kResidualInput);
    const bool is_gated = has_residual && signature.node.attributes.flag(kGatedAttribute);
    if (has_residual && !same_placement(signature.inputs[kResidualInput], product.result)) {
        require(!is_gated, "a gate must have the shape of its product");
        return with_separate_residual(signature, product, activation);
    }
    auto execute = [activation, is_gated, multiply = std::move(product.multiply)](const Operands& operands) {
        Epilogue epilogue{.bias = operands.input<float>(kBiasInput), .activation = activation};
        (is_gated ? epilogue.gate : epilogue.residual) = operands.input<float>(kResidualInput);
        multiply(operands, operands.output, epilogue);
    };
    const bool runs_in_place = has_residual && product.may_overwrite_residual && !is_gated;
    return {std::move(execute), product.scratch_size,
            runs_in_place ? std::vector{kResidualInput} : std::vector<size_t>()};
}

Routine product_routine(const Signature& signature, PreparedProduct product, const UnaryFunction& activation) {
    BareProduct bare{product.result, nullptr, product.scratch_size, product.may_overwrite_residual};
    const bool packs = product.packed_weights == nullptr;
    const size_t packed_offset =
        packs ? reserve(bare.scratch_size, storage_size(ElementType::kFloat32, product.packed_size)) : 0;
    bare.multiply = [packed_offset, product = std::move(product)](const Operands& operands, void* output,
                                                                  const Epilogue& epilogue) {
        const float* weights = product.packed_weights;
        if (weights == nullptr) {
            auto* packed = reinterpret_cast<float*>(operands.scratch + packed_offset);
            product.pack(operands.input(1), packed, operands.pool);
            weights = packed;
        }
        product.run({operands.input<float>(0), weights, static_cast<float*>(output), epilogue}, operands.scratch,
                    operands.pool);
    };
    return with_epilogue(signature, std::move(bare), activation);
}

}  // namespace sardonyx::cpu
