#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cpu/gemm/matmul.h"
#include "kernels/cpu/quantized/integer_gemm.h"

namespace sardonyx::cpu {

/// Where the codes of an operand and their zero points are.
struct CodePointers {
    const std::byte* codes;
    const std::byte* zero_points;
};

/// A stack of int8 or uint8 matrices with any strides, and zero points that broadcast to it.
class CodeMatrices {
public:
    CodeMatrices(const Geometry& codes, const Geometry& zero_points);

    void read(const CodePointers& memory, const IntegerGemm::RowPart& part, std::int16_t* differences) const;

private:
    /// One of the two tensors.
    struct Placement {
        Geometry stack;
        int64_t row_stride;
        int64_t column_stride;

        explicit Placement(const Geometry& matrices);
        [[nodiscard]] int64_t offset_of(const IntegerGemm::RowPart& part) const;
    };

    bool is_signed_;
    Placement codes_;
    Placement zero_points_;
};

/// A MatMul of 8-bit codes into row-major int32 sums. A zero point broadcasts to its operand, except that a vector on
/// the left has an element for each row.
class IntegerMatMul {
public:
    IntegerMatMul(const Geometry& left, const Geometry& right, const Geometry& left_zero_points,
                  const Geometry& right_zero_points, int threads);

    [[nodiscard]] size_t scratch_size() const { return product_.scratch_size(); }

    void run(const CodePointers& left, const CodePointers& right, std::int32_t* output, std::byte* scratch,
             ThreadPool& pool) const;

private:
    IntegerMatMul(const MatrixStacks& stacks, const Geometry& left_zero_points, const Geometry& right_zero_points,
                  int threads);

    CodeMatrices left_;
    CodeMatrices right_;
    IntegerGemm product_;
};

}  // namespace sardonyx::cpu
