#pragma once

#include "kernels/cpu/gemm/matmul.h"

namespace sardonyx::cpu {

/// A float32 MatMul with one row on the left or one column on the right, into a row-major output. It reads the right
/// operand where it lies, because packing that in every run would take longer than the product.
class Gemv {
public:
    /// The rows on the left must be contiguous.
    static bool takes(const MatrixStacks& stacks);

    explicit Gemv(const MatrixStacks& stacks);

    /// The residual must not be the output.
    void run(const float* left, const float* right, float* output, const Epilogue& epilogue, ThreadPool& pool) const;

private:
    void add_bias(const float* bias, int64_t first, int64_t count, float* results) const;

    bool is_vector_on_left_;
    Geometry vector_stack_;
    Geometry matrix_stack_;
    int64_t depth_;
    int64_t outputs_;  // Of each matrix.

    // How far the matrix moves on for the next output, and for the next term of a sum. One of them is 1.
    int64_t output_step_;
    int64_t depth_step_;
};

}  // namespace sardonyx::cpu
