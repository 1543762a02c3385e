#pragma once

#include "core/tensor/shape.h"
#include "kernels/common/functions.h"

// The innermost float32 loops of reductions and searches, compiled once for each instruction set.

namespace sardonyx::cpu {

/// Contiguous rows of one length, `stride` elements apart.
struct FloatRows {
    const float* first;
    int64_t length;
    int64_t count = 1;
    int64_t stride = 0;
};

/// One row times a matrix in the form of `pack_matrix`: `output = bias + row x matrix`.
struct RowProduct {
    const float* row;
    int64_t depth;
    const float* packed;
    int64_t columns;
    int64_t panel_width;
    const float* bias;  ///< It may be null.
    float* output;
};

/// `output = bias + the sum of weights[i] * the row at source + offsets[i]`.
struct WeightedRows {
    const float* source;
    std::span<const int64_t> offsets;
    const float* weights;
    float bias;
    float* output;
    int64_t length;
};

/// The folds add, multiply, or take the minimum or the maximum.
struct FoldKernels {
    /// Writes one total for each row.
    void (*fold_rows)(BinaryKind, const FloatRows&, float* totals);

    /// Combines each column into the total that is there, one row after the other.
    void (*fold_columns)(BinaryKind, const FloatRows&, float* totals);

    float (*inner_product)(const float* left, const float* right, int64_t length);

    /// For a matrix that stays in the cache. It works on several panels at once, since the few sums of one would wait
    /// on each other.
    void (*multiply_row)(const RowProduct&);

    void (*sum_weighted_rows)(const WeightedRows&);

    /// The position of the first element that equals `value` or is NaN, or else `count`.
    int64_t (*find_equal)(const float* row, int64_t count, float value);

    /// The position of the first element that is not at most `bound`, or not at least `bound`, or else `count`.
    int64_t (*find_beyond)(const float* row, int64_t count, float bound, bool above);
};

/// Those for the active instruction set.
const FoldKernels& fold_kernels();

}  // namespace sardonyx::cpu
