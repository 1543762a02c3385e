#pragma once

#include "kernels/cpu/gemm/gemm.h"

namespace sardonyx::cpu {

/// The operands of a MatMul as two stacks of matrices with the same leading axes, by NumPy's rule.
struct MatrixStacks {
    Geometry left;
    Geometry right;

    MatrixStacks(Geometry left_operand, Geometry right_operand);

    [[nodiscard]] size_t batch_axes() const { return left.rank() - 2; }
    [[nodiscard]] int64_t rows() const { return left.shape[batch_axes()]; }
    [[nodiscard]] int64_t depth() const { return left.shape.back(); }
    [[nodiscard]] int64_t columns() const { return right.shape.back(); }
};

/// A float32 MatMul into a row-major output. The rows on the left must be contiguous. The right operand may have
/// any type of weights that `Gemm` takes.
class MatMul {
public:
    MatMul(const Geometry& left, const Geometry& right, int threads);

    /// The size in floats, and the making, of the packed form of a right operand with any strides.
    static int64_t packed_size(const Geometry& right);
    static void pack(const Geometry& right, const void* elements, float* packed, ThreadPool& pool);

    [[nodiscard]] size_t scratch_size() const { return product_.scratch_size(); }

    void run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    MatMul(const MatrixStacks& stacks, const Geometry& packed_stack, int threads);

    Geometry left_stack_;
    Geometry right_stack_;
    int64_t output_matrix_size_;
    Gemm product_;
};

}  // namespace sardonyx::cpu
