// The product in which each row picks its matrices, as in a mixture of experts.

#include <fmt/format.h>

#include "core/rounding.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/matmul.h"
#include "kernels/cpu/gemm/grouped_matmul.h"
#include "kernels/cpu/quantized/block_packing.h"
#include "kernels/cpu/quantized/block_quantized_matmul.h"
#include "kernels/cpu/quantized/packed_block_matmul.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

constexpr size_t kExpertScalesInput = 4;
constexpr size_t kExpertZeroPointsInput = 5;

GroupBatches::Operands batch_operands(const Operands& operands) {
    return {operands.input(0), operands.input(2), operands.input(3), operands.output};
}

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
            product.run(batch_operands(operands), operands.input(1), packed, operands.scratch, operands.pool);
        };
        return Routine{execute, product.scratch_size()};
    };
    return {{kRowMajor, packed != nullptr ? kUnread : kRowMajor, kRowMajor}, kRowMajor, prepare};
}

/// The matrices of GroupedBlockMatMul as they are stored.
class BlockExperts {
public:
    BlockExperts(const Node& node, std::span<const int64_t> shape) : groups_(shape[0]) {
        const auto& blocks = node.parameters.as<GroupedBlocksParameters>();
        format_ = {.depth = shape[2] * 8 / blocks.bits,
                   .columns = shape[1],
                   .bits = blocks.bits,
                   .block_size = blocks.block_size,
                   .scale_type = node.input(kExpertScalesInput)->facts.type};
    }

    [[nodiscard]] const BlockFormat& format() const { return format_; }
    [[nodiscard]] Geometry matrices() const {
        return Geometry::dense(ElementType::kFloat32, {groups_, format_.depth, format_.columns});
    }

    [[nodiscard]] BlockWeights::Memory memory_of(int64_t group, const void* codes, const void* scales,
                                                 const void* zero_points) const {
        const int64_t blocks = format_.depth / format_.block_size;
        const auto behind = [&](const void* first, int64_t column_size) {
            return first != nullptr ? static_cast<const std::uint8_t*>(first) + group * format_.columns * column_size
                                    : nullptr;
        };
        return {behind(codes, format_.depth * format_.bits / 8),
                behind(scales, blocks * static_cast<int64_t>(element_size(format_.scale_type))),
                behind(zero_points, ceil_divide(blocks * format_.bits, 8))};
    }

private:
    int64_t groups_;
    BlockFormat format_;
};

/// Empty unless they are constants, which the shape function has checked.
std::vector<BlockStrips> pack_block_experts(const Node& node, WeightPacker* packer) {
    const Edge& codes = *node.input(1);
    const Edge* zero_points = node.input(kExpertZeroPointsInput);
    if (packer == nullptr || !node.output()->facts.shape || !codes.is_constant() ||
        !node.input(kExpertScalesInput)->is_constant() || (zero_points != nullptr && !zero_points->is_constant()) ||
        codes.constant().element_count() == 0) {
        return {};
    }
    const BlockExperts experts(node, codes.constant().shape());
    const Tensor scales = aligned(node.input(kExpertScalesInput)->constant());
    std::vector<BlockStrips> packed;
    for (int64_t group = 0; group < codes.constant().shape()[0]; ++group) {
        const BlockWeights::Memory memory =
            experts.memory_of(group, codes.constant().data(), scales.data(),
                              zero_points != nullptr ? zero_points->constant().data() : nullptr);
        const BlockPacking packing(BlockWeights(experts.format()), memory, packer->pool());
        const std::string form =
            fmt::format("expert {} of {} bits with {} {}", group, experts.format().bits,
                        packer->identity(node.input(kExpertScalesInput)), packer->identity(zero_points));
        const auto pack = [&](std::byte* strips, ThreadPool& pool) { packing.pack(strips, pool); };
        packed.push_back(packing.strips_in(packer->packed<std::byte>(codes, form, packing.size(), pack)));
    }
    return packed;
}

Routine prepare_packed_experts(const std::shared_ptr<const std::vector<BlockStrips>>& packed,
                               const Signature& signature) {
    const BlockExperts experts(signature.node, signature.inputs[1].shape);
    const GroupBatches batches(experts.matrices(), signature.inputs[2]);
    const auto product_for = [packed, depth = experts.format().depth, threads = signature.threads,
                              may_quantize = signature.node.parameters.as<GroupedBlocksParameters>().may_quantize_data](
                                 int64_t group, int64_t rows) {
        return PackedBlockMatMul(rows, depth, (*packed)[group], may_quantize, threads);
    };
    const auto execute = [batches, product_for](const Operands& operands) {
        batches.run(batch_operands(operands), operands.scratch, [&](const GroupBatches::Batch& batch) {
            product_for(batch.group, batch.count)
                .run(static_cast<const float*>(batch.rows), static_cast<float*>(batch.results), {},
                     operands.scratch + batches.scratch_size(), operands.pool);
        });
    };
    return {execute, batches.scratch_size() + product_for(0, batches.most_rows()).scratch_size()};
}

Routine prepare_stored_experts(const Signature& signature) {
    const BlockExperts experts(signature.node, signature.inputs[1].shape);
    const GroupBatches batches(experts.matrices(), signature.inputs[2]);
    const auto execute = [experts, batches, threads = signature.threads](const Operands& operands) {
        batches.run(batch_operands(operands), operands.scratch, [&](const GroupBatches::Batch& batch) {
            const BlockWeights::Memory weights =
                experts.memory_of(batch.group, operands.input(1), operands.input(kExpertScalesInput),
                                  operands.input(kExpertZeroPointsInput));
            BlockQuantizedMatMul(batch.count, experts.format(), threads)
                .run({static_cast<const float*>(batch.rows), weights, nullptr, static_cast<float*>(batch.results)},
                     operands.scratch + batches.scratch_size(), operands.pool);
        });
    };
    return {execute,
            batches.scratch_size() + BlockQuantizedMatMul(1, experts.format(), signature.threads).scratch_size()};
}

Kernel bind_grouped_blocks(const Node& node, WeightPacker* packer) {
    const auto packed = std::make_shared<const std::vector<BlockStrips>>(pack_block_experts(node, packer));
    if (packed->empty()) {
        return {{kRowMajor}, kRowMajor, prepare_stored_experts};
    }
    return {{kRowMajor, kUnread, kRowMajor, kRowMajor, kUnread},
            kRowMajor,
            std::bind_front(prepare_packed_experts, packed)};
}

}  // namespace

std::vector<KernelEntry> grouped_product_entries() {
    return {{"GroupedMatMul", bind_grouped_matmul, nearest_wide_float}, {"GroupedBlockMatMul", bind_grouped_blocks}};
}

}  // namespace sardonyx::cpu
