#include "providers/cpu/fused_product.h"

#include "core/checked_arithmetic.h"
#include "core/rounding.h"
#include "graph/ops/epilogue.h"
#include "kernels/cpu/elementwise.h"

namespace sardonyx::cpu {
namespace {

/// Makes room at the end of the scratch memory, and returns where.
size_t reserve(size_t& scratch_size, size_t bytes) {
    const size_t offset = round_up(scratch_size, kAlignment);
    scratch_size = checked_add(offset, bytes);
    return offset;
}

}  // namespace

Routine product_routine(const Signature& signature, const PreparedProduct& product, const UnaryFunction& activation) {
    size_t scratch_size = product.scratch_size;
    const bool packs = product.packed_weights == nullptr;
    const size_t packed_offset =
        packs ? reserve(scratch_size, storage_size(ElementType::kFloat32, product.packed_size)) : 0;
    const auto multiply = [=](const Operands& operands, float* output, const float* residual,
                              const UnaryFunction& function) {
        const float* weights = product.packed_weights;
        if (packs) {
            auto* packed = reinterpret_cast<float*>(operands.scratch + packed_offset);
            product.pack(operands.input(1), packed, operands.pool);
            weights = packed;
        }
        const Epilogue epilogue{operands.input<float>(kBiasInput), residual, function};
        product.run({operands.input<float>(0), weights, output, epilogue}, operands.scratch, operands.pool);
    };

    if (!signature.call.has(kResidualInput) || same_placement(signature.inputs[kResidualInput], product.result)) {
        const auto execute = [=](const Operands& operands) {
            multiply(operands, operands.result<float>(), operands.input<float>(kResidualInput), activation);
        };
        return {execute, scratch_size,
                product.may_overwrite_residual ? std::vector{kResidualInput} : std::vector<size_t>()};
    }

    const size_t result_offset = reserve(scratch_size, product.result.byte_size());
    const Geometry& output = signature.output;
    const Elementwise add(binary_rows(BinaryKind::kAdd, output.type),
                          std::array{product.result, signature.inputs[kResidualInput]}, output);
    const Elementwise activate(unary_rows(activation, output.type), {&output, 1}, output);
    const auto execute = [=](const Operands& operands) {
        auto* result = reinterpret_cast<float*>(operands.scratch + result_offset);
        multiply(operands, result, nullptr, {});
        add.run(std::array<const void*, 2>{result, operands.input(kResidualInput)}, operands.output, operands.pool);
        if (activation.kind != UnaryKind::kIdentity) {
            activate.run(std::array<const void*, 1>{operands.output}, operands.output, operands.pool);
        }
    };
    return {execute, scratch_size};
}

}  // namespace sardonyx::cpu
