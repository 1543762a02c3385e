#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/gemm/matmul.h"
#include "kernels/cpu/movement/indexing.h"

namespace sardonyx::cpu {

/// Multiplies each row with the matrices of the groups that it picks, in float32 or float64. The rows that pick one
/// group are gathered and multiplied together, so a matrix is read once for many of them, and not at all if none does.
class GroupedMatMul {
public:
    /// All are dense and row-major.
    struct Operands {
        const void* rows;
        const void* weights;          ///< Unread if there are `packed_weights`.
        const float* packed_weights;  ///< From `MatMul::pack`, or null.
        const void* picks;
        const void* bias;  ///< It may be null.
        void* output;
    };

    /// `weights` is [groups, depth, columns], of which the last two may be transposed. `picks` is [rows, choices].
    GroupedMatMul(const Geometry& weights, const Geometry& picks, bool is_packed, int threads);

    [[nodiscard]] size_t scratch_size() const { return scratch_.end; }

    /// Throws for a pick that is not the number of a group.
    void run(const Operands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    /// Where each part of the scratch memory starts. The order of the picks comes first.
    struct ScratchParts {
        size_t rows;
        size_t results;
        size_t matrix;
        size_t product;
        size_t end;
    };

    template <typename T>
    void run_group(int64_t group, std::span<const int64_t> picks, const Operands& operands, std::byte* scratch,
                   ThreadPool& pool) const;

    [[nodiscard]] Geometry batch_of(int64_t rows) const;

    int64_t groups_;
    Geometry matrix_;
    Geometry picks_;
    std::vector<MatMul> products_;  // In float32, one for each number of rows in a batch.
    ScratchParts scratch_{};
};

}  // namespace sardonyx::cpu
