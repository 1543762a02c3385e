#include "providers/cpu/products/fused_product.h"

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/rounding.h"
#include "kernels/cpu/elementwise/elementwise.h"

namespace sardonyx::cpu {
namespace {

/// Makes room at the end of the scratch memory, and returns where.
size_t reserve(size_t& scratch_size, size_t bytes) {
    const size_t offset = round_up(scratch_size, kAlignment);
    scratch_size = checked_add(offset, bytes);
    return offset;
}

}  // namespace

std::optional<EpilogueStages> find_stages(std::string_view op, const ElementwiseProgram& epilogue) {
    const std::optional<EpilogueStages> stages = EpilogueStages::of(epilogue);
    if (!stages) {
        return std::nullopt;
    }
    const bool fits_gate = !stages->has_gate || (op == "MatMul" && !stages->has_residual);
    // Sums become codes in registers, where only a clamp can come between.
    const bool fits_coding =
        !stages->coding || (is_clamp(stages->activation) && !stages->has_residual && !stages->has_gate);
    return fits_gate && fits_coding ? stages : std::nullopt;
}

EpilogueStages stages_of(const Node& product, const ElementwiseProgram& epilogue) {
    const std::optional<EpilogueStages> stages = find_stages(product.op().name, epilogue);
    if (!stages || (stages->coding && !product_form(product).multiplies_codes())) {
        fail(ErrorCode::kNotImplemented, "the CPU provider has no kernel for {}", product.label());
    }
    return *stages;
}

EpilogueStages stages_of(const Node& product) {
    return stages_of(product, product_form(product).epilogue);
}

void require_standard(const Node& node) {
    if (!node.is_standard()) {
        fail(ErrorCode::kNotImplemented, "the CPU provider has no kernel for {} of {}", node.label(),
             type_name(data_type_of(node)));
    }
}

Routine with_separate_residual(const Signature& signature, const EpilogueStages& stages, const BareProduct& product,
                               Multiplication multiply) {
    require(!stages.has_gate, "a gate must have the shape of its product");
    const UnaryFunction activation = stages.activation;
    size_t scratch_size = product.scratch_size;
    const size_t result_offset = reserve(scratch_size, product.result.byte_size());
    const Geometry& output = signature.output;
    const Elementwise add(binary_rows(BinaryKind::kAdd, output.type),
                          std::array{product.result, signature.inputs[kEpilogueInput]}, output);
    const Elementwise activate(unary_rows(activation, output.type), {&output, 1}, output);
    const auto execute = [=, run = std::move(multiply)](const Operands& operands) {
        std::byte* const result = operands.scratch + result_offset;
        run(operands, result, {.bias = operands.input<float>(kBiasInput)});
        add.run(std::array<const void*, 2>{result, operands.input(kEpilogueInput)}, operands.output, operands.pool);
        if (activation.kind != UnaryKind::kIdentity) {
            activate.run(std::array<const void*, 1>{operands.output}, operands.output, operands.pool);
        }
    };
    return {execute, scratch_size};
}

Routine product_routine(const Signature& signature, const EpilogueStages& stages, PreparedProduct product) {
    BareProduct bare{product.result, product.scratch_size, product.may_overwrite_residual};
    const bool packs = product.packed_weights == nullptr;
    const size_t packed_offset =
        packs ? reserve(bare.scratch_size, storage_size(ElementType::kFloat32, product.packed_size)) : 0;
    auto multiply = [packed_offset, product = std::move(product)](const Operands& operands, void* output,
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
    return with_epilogue(signature, stages, bare, std::move(multiply));
}

}  // namespace sardonyx::cpu
