#include "kernels/cpu/gemm/grouped_matmul.h"

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/tensor/element_traits.h"
#include "kernels/cpu/gemm/generic_gemm.h"

namespace sardonyx::cpu {

GroupedMatMul::GroupedMatMul(const Geometry& weights, const Geometry& picks, bool is_packed, int threads)
    : batches_(weights, picks), matrix_(weights.without_axis(0)) {
    const bool is_float32 = weights.type == ElementType::kFloat32;
    size_t product_size = 0;
    for (int64_t rows = 1; is_float32 && rows <= batches_.most_rows(); ++rows) {
        product_size = std::max(product_size, products_.emplace_back(batch_of(rows), matrix_, threads).scratch_size());
    }
    const size_t room = is_float32 && !is_packed ? storage_size(weights.type, MatMul::packed_size(matrix_)) : 0;
    product_offset_ = checked_add(batches_.scratch_size(), aligned_size(room));
    scratch_size_ = checked_add(product_offset_, product_size);
}

Geometry GroupedMatMul::batch_of(int64_t rows) const {
    return Geometry::dense(matrix_.type, {rows, matrix_.shape[0]});
}

void GroupedMatMul::run(const GroupBatches::Operands& operands, const void* weights, const float* packed_weights,
                        std::byte* scratch, ThreadPool& pool) const {
    batches_.run(operands, scratch, [&](const GroupBatches::Batch& batch) {
        const auto stored = [&] { return static_cast<const std::byte*>(weights) + batch.group * matrix_.byte_size(); };
        if (matrix_.type != ElementType::kFloat32) {
            return multiply_unpacked(MatrixStacks(batch_of(batch.count), matrix_), batch.rows, stored(), batch.results,
                                     pool);
        }
        auto* const room = reinterpret_cast<float*>(scratch + batches_.scratch_size());
        if (packed_weights == nullptr && batch.is_first_of_group) {
            MatMul::pack(matrix_, stored(), room, pool);
        }
        const float* packed =
            packed_weights != nullptr ? packed_weights + batch.group * MatMul::packed_size(matrix_) : room;
        products_[batch.count - 1].run(
            {static_cast<const float*>(batch.rows), packed, static_cast<float*>(batch.results)},
            scratch + product_offset_, pool);
    });
}

}  // namespace sardonyx::cpu
