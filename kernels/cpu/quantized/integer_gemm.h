#pragma once

#include <cstdint>

#include "core/function_ref.h"
#include "core/tensor/shape.h"
#include "core/threading/thread_pool.h"

namespace sardonyx::cpu {

/// Products of matrices of 8-bit codes less their zero points, summed exactly in int32 and stored one after another.
/// Matrix products and convolutions both come here, and differ only in how they read a row. Blocks of the operands
/// are widened to 16 bits as they are needed, so weights stay at one byte each in memory.
class IntegerGemm {
public:
    struct Dimensions {
        int64_t count;  ///< How many such products one run computes.
        int64_t rows;
        int64_t depth;
        int64_t columns;
    };

    /// Some consecutive elements of one row of an operand.
    struct RowPart {
        int64_t matrix;
        int64_t row;
        int64_t first;
        int64_t count;
    };

    /// Writes those elements, less their zero points.
    using RowReader = FunctionRef<void(const RowPart&, std::int16_t*)>;

    IntegerGemm(const Dimensions& dimensions, int threads);

    [[nodiscard]] size_t scratch_size() const;

    void run(RowReader left, RowReader right, std::int32_t* output, std::byte* scratch, ThreadPool& pool) const;

private:
    struct Workspace;

    /// Some rows by some columns of one product.
    struct Task {
        int64_t matrix;
        int64_t first_row;
        int64_t rows;
        int64_t first_column;
        int64_t columns;
    };

    void sum_block(const Task& task, RowReader left, RowReader right, Workspace& workspace) const;

    Dimensions dimensions_;
    int threads_;
};

/// Subtracts zero points from int8 or uint8 codes. Both are evenly spaced, and a stride of zero repeats one element.
void subtract_zero_points(bool is_signed, const std::byte* codes, int64_t code_stride, const std::byte* zero_points,
                          int64_t zero_point_stride, int64_t count, std::int16_t* differences);

}  // namespace sardonyx::cpu
