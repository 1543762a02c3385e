// The product in which each row picks its matrices, as in a mixture of experts.

#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/matmul.h"
#include "kernels/cpu/gemm/grouped_matmul.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

Geometry expert_matrices(const Geometry& stored, bool transposed) {
    return transposed ? stored.transposed(Shape{0, 2, 1}) : stored;
}

/// Null unless the weights are a float32 constant. A run reports any that have the wrong rank.
const float* pack_experts(const Edge& weights, bool transposed, WeightPacker* packer) {
    const Facts& facts = weights.facts;
    if (packer == nullptr || !facts.constant || facts.type != ElementType::kFloat32 || facts.rank() != 3) {
        return nullptr;
    }
    const Geometry matrices = expert_matrices(geometry_of(*facts.constant), transposed);
    const auto pack = [&](float* memory, ThreadPool& pool) {
        MatMul::pack(matrices, weights.constant().data(), memory, pool);
    };
    return packer->packed(weights, transposed ? "transposed experts" : "experts", MatMul::packed_size(matrices), pack);
}

Kernel bind_grouped_matmul(const Node& node, WeightPacker* packer) {
    const bool transposed = node.parameters.as<GroupedMatMulParameters>().transposes_weights;
    const float* packed = pack_experts(*node.input(1), transposed, packer);
    const auto prepare = [=](const Signature& signature) {
        const Geometry stored = Geometry::dense(signature.output.type, signature.inputs[1].shape);
        const GroupedMatMul product(expert_matrices(stored, transposed), signature.inputs[2], packed != nullptr,
                                    signature.threads);
        const auto execute = [product, packed](const Operands& operands) {
            product.run(
                {operands.input(0), operands.input(1), packed, operands.input(2), operands.input(3), operands.output},
                operands.scratch, operands.pool);
        };
        return Routine{execute, product.scratch_size()};
    };
    return {{kRowMajor, packed != nullptr ? kUnread : kRowMajor, kRowMajor}, kRowMajor, prepare};
}

}  // namespace

std::vector<KernelEntry> grouped_product_entries() {
    return {{"GroupedMatMul", bind_grouped_matmul, nearest_wide_float}};
}

}  // namespace sardonyx::cpu
