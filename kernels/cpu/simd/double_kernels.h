#pragma once

#include <cstdint>

// The innermost loops on float64, and those that share their code, compiled once for each instruction set.

namespace sardonyx::cpu {

/// Some rows on the left meet some columns on the right, whose strides may be any.
template <typename T>
struct RowsByColumns {
    const T* left;
    std::int64_t left_stride;
    const T* right;
    std::int64_t right_row_stride;
    std::int64_t right_column_stride;
    T* output;
    std::int64_t output_stride;
    std::int64_t rows;
    std::int64_t depth;
    std::int64_t columns;
};

/// Each output is summed in the order of the depth, so how a matrix is cut up changes no bit.
struct DoubleKernels {
    void (*multiply)(const RowsByColumns<double>&);

    /// Sums squared differences in place of products. Expanding the square would cancel away the digits of features
    /// that are far from zero.
    void (*double_distances)(const RowsByColumns<double>&);
    void (*float_distances)(const RowsByColumns<float>&);

    void (*tanh)(const double* input, double* output, std::int64_t count);
};

/// Those for the active instruction set.
const DoubleKernels& double_kernels();

}  // namespace sardonyx::cpu
