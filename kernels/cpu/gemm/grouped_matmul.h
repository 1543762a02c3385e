#pragma once

#include <vector>

#include "kernels/cpu/gemm/group_batches.h"
#include "kernels/cpu/gemm/matmul.h"

namespace sardonyx::cpu {

/// `GroupBatches` with matrices of floats.
class GroupedMatMul {
public:
    /// `weights` is [groups, depth, columns], of which the last two may be transposed. `picks` is [rows, choices].
    GroupedMatMul(const Geometry& weights, const Geometry& picks, bool is_packed, int threads);

    [[nodiscard]] size_t scratch_size() const { return scratch_size_; }

    /// `weights` are unread if there are `packed_weights`, which come from `MatMul::pack`.
    void run(const GroupBatches::Operands& operands, const void* weights, const float* packed_weights,
             std::byte* scratch, ThreadPool& pool) const;

private:
    [[nodiscard]] Geometry batch_of(int64_t rows) const;

    GroupBatches batches_;
    Geometry matrix_;
    std::vector<MatMul> products_;  // In float32, one for each number of rows in a batch.
    size_t product_offset_;         // In the scratch memory, behind that of the batches and room to pack a matrix.
    size_t scratch_size_;
};

}  // namespace sardonyx::cpu
