// MatMul: the choice of a kernel by the format of its weights, and the kernels for floats.

#include <functional>
#include <utility>

#include "core/io/file_weights.h"
#include "graph/ops/products/matmul.h"
#include "kernels/cpu/elementwise/row_functions.h"
#include "kernels/cpu/gemm/gemv.h"
#include "kernels/cpu/gemm/generic_gemm.h"
#include "kernels/cpu/gemm/matmul.h"
#include "kernels/cpu/gemm/packing.h"
#include "providers/cpu/kernel_list.h"
#include "providers/cpu/products/float_weights.h"
#include "providers/cpu/products/fused_product.h"
#include "providers/cpu/products/quantized_products.h"

namespace sardonyx::cpu {
namespace {

Geometry right_operand(const Geometry& stored, bool transposed) {
    return transposed ? stored.transposed(Shape{1, 0}) : stored;
}

/// Packs a matrix straight from its file.
void pack_in_slices(const Tensor& matrix, bool transposed, float* packed, ThreadPool& pool) {
    constexpr int64_t kLeastRowsOfPanel = 8;
    const int64_t depth = matrix.shape()[transposed ? 1 : 0];
    const int64_t grain = transposed ? vector_kernels().panel_width : kLeastRowsOfPanel;
    read_in_slices(matrix, grain, pool, [&](int64_t first, int64_t rows, const void* elements) {
        const Geometry block = right_operand(Geometry::dense(matrix.type(), {rows, matrix.shape()[1]}), transposed);
        pack_block(block, elements, transposed ? 0 : first, transposed ? first : 0, depth, packed);
    });
}

/// Null unless the weights are a constant that can be packed. A run reports any that have the wrong rank.
const float* pack_matmul_weights(const Weights& weights, bool transposed, WeightPacker* packer) {
    const Facts& facts = weights.edge.facts;
    if (packer == nullptr || !facts.constant || (transposed ? facts.rank() != 2 : facts.rank() == 0)) {
        return nullptr;
    }
    const Geometry right = right_operand(weights.retyped(geometry_of(*facts.constant)), transposed);
    // A panel would leave all but one lane empty.
    if (facts.type == ElementType::kFloat32 && weights.type == facts.type && facts.rank() == 2 && right.shape[1] == 1) {
        return nullptr;
    }
    const std::string_view form = transposed ? "transposed panels" : "panels";
    if (facts.rank() == 2 && weights.type == facts.type && is_best_read_in_slices(*facts.constant)) {
        return packer->packed(weights.edge, weights.typed(form), MatMul::packed_size(right),
                              std::bind_front(pack_in_slices, *facts.constant, transposed));
    }
    return weights.packed(*packer, form, MatMul::packed_size(right), std::bind_front(MatMul::pack, right));
}

Routine prepare_matmul(const Signature& signature, const Geometry& right, const float* packed_weights,
                       const EpilogueStages& stages) {
    const Geometry& left = signature.inputs[0];
    const MatrixStacks stacks(left, right);
    Shape result = stacks.left.shape.slice(0, stacks.batch_axes() + (left.rank() > 1 ? 1 : 0));
    if (right.rank() > 1) {
        result.push_back(stacks.columns());
    }
    if (packed_weights == nullptr && Gemv::takes(stacks)) {
        const auto multiply = [product = Gemv(stacks)](const Operands& operands, void* output,
                                                       const Epilogue& epilogue) {
            product.run(operands.input<float>(0), operands.input<float>(1), static_cast<float*>(output), epilogue,
                        operands.pool);
        };
        return with_epilogue(signature, stages,
                             {.result = Geometry::dense(left.type, result), .may_overwrite_residual = false}, multiply);
    }
    const MatMul matmul(left, right, signature.threads);
    return product_routine(signature, stages,
                           {.result = Geometry::dense(left.type, result),
                            .run = std::bind_front(&MatMul::run, matmul),
                            .scratch_size = matmul.scratch_size(),
                            .packed_weights = packed_weights,
                            .packed_size = MatMul::packed_size(right),
                            .pack = std::bind_front(MatMul::pack, right)});
}

/// Against one packed matrix, all leading axes of the data only add rows, and those are all that a plan changes.
auto linear_layer(const Geometry& matrix, const float* packed, const EpilogueStages& stages) {
    const int64_t columns = matrix.shape[1];
    const Gemm one_row({.runs = {{0, matrix.shape[0]}},
                        .columns = columns,
                        .output_stride = columns,
                        .has_scratch = true,
                        .weight_type = matrix.type},
                       1);
    return [=](const Signature& signature) {
        const Geometry& data = signature.inputs[0];
        Gemm gemm = one_row.with_rows(data.axes(0, data.rank() - 1), signature.threads);
        const BareProduct bare{matrix_result(signature, columns), gemm.scratch_size()};
        auto multiply = [packed, product = std::move(gemm)](const Operands& operands, void* output,
                                                            const Epilogue& epilogue) {
            const GemmOperands factors{operands.input<float>(0), packed, static_cast<float*>(output), epilogue};
            product.run([&](int64_t /*index*/) { return factors; }, operands.pool, operands.scratch);
        };
        return with_epilogue(signature, stages, bare, std::move(multiply));
    };
}

Kernel bind_matmul_to_eigen(const Node& node) {
    require_standard(node);
    const bool transposed = matmul_parameters(node).transposes_weights;
    return {{kRowMajor}, kRowMajor, [transposed](const Signature& signature) {
                const MatrixStacks stacks(signature.inputs[0], right_operand(signature.inputs[1], transposed));
                return Routine{[stacks](const Operands& operands) {
                    multiply_unpacked(stacks, operands.input(0), operands.input(1), operands.output, operands.pool);
                }};
            }};
}

Kernel bind_float_matmul(const Node& node, Float32Product product, WeightPacker* packer) {
    if (node.output()->facts.type != ElementType::kFloat32 ||
        (product == Float32Product::kEigen && node.is_standard())) {
        return bind_matmul_to_eigen(node);
    }
    const bool transposed = matmul_parameters(node).transposes_weights;
    const EpilogueStages stages = stages_of(node);
    const Weights weights = weights_of(node, transposed ? -1 : -2, product, packer);
    const float* packed = pack_matmul_weights(weights, transposed, packer);
    Kernel kernel{{kContiguousRows, packed != nullptr ? kUnread : kAnyStrides, kRowMajor, operand_access(stages)},
                  kRowMajor};
    if (packed != nullptr && weights.edge.facts.rank() == 2 && weights.edge.constant().element_count() > 0) {
        kernel.prepare = linear_layer(right_operand(weights.retyped(geometry_of(weights.edge.constant())), transposed),
                                      packed, stages);
        return kernel;
    }
    kernel.prepare = [=](const Signature& signature) {
        return prepare_matmul(signature, right_operand(weights.retyped(signature.inputs[1]), transposed), packed,
                              stages);
    };
    return kernel;
}

Kernel bind_matmul(Float32Product product, const Node& node, WeightPacker* packer) {
    switch (product_form(node).weights) {
        case WeightFormat::kInt8:
            return {{kContiguousRows, kContiguousRows, kRowMajor}, kRowMajor, prepare_integer_matmul};
        case WeightFormat::kPackedInt8:
            return bind_packed_int8_matmul(node, packer);
        case WeightFormat::kBlocks:
            return {{kRowMajor}, kRowMajor, prepare_block_product};
        case WeightFormat::kPackedBlocks:
            return bind_packed_block_matmul(node, packer);
        case WeightFormat::kPlain:
        case WeightFormat::kFloat16:
            break;
    }
    return bind_float_matmul(node, product, packer);
}

}  // namespace

std::vector<KernelEntry> matmul_entries(Float32Product product) {
    return {{"MatMul", std::bind_front(bind_matmul, product), arithmetic_type}};
}

}  // namespace sardonyx::cpu
