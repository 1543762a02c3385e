#include "kernels/cpu/quantized/integer_matmul.h"

namespace sardonyx::cpu {
namespace {

Geometry repeated_to(const Geometry& zero_points, const Shape& shape) {
    return (zero_points.element_count() == 1 ? Geometry{zero_points.type} : zero_points).broadcast_to(shape);
}

Geometry vector_as_column(Geometry zero_points) {
    if (zero_points.rank() == 1) {
        zero_points.shape.push_back(1);
        zero_points.strides.push_back(0);
    }
    return zero_points;
}

/// One tall matrix where all rows meet the same right operand, which is then widened once and not for each matrix.
Geometry merged_rows(const Geometry& left, const Geometry& right, const Geometry& zero_points) {
    if (left.rank() <= 2 || right.rank() > 2 || zero_points.element_count() != 1) {
        return left;
    }
    return left.reshaped({left.axes(0, left.rank() - 1).element_count(), left.shape.back()}).value_or(left);
}

}  // namespace

CodeMatrices::Placement::Placement(const Geometry& matrices)
    : stack(matrices.axes(0, matrices.rank() - 2)),
      row_stride(matrices.strides[stack.rank()]),
      column_stride(matrices.strides.back()) {}

int64_t CodeMatrices::Placement::offset_of(const IntegerGemm::RowPart& part) const {
    return stack.offset_of(part.matrix) + part.row * row_stride + part.first * column_stride;
}

CodeMatrices::CodeMatrices(const Geometry& codes, const Geometry& zero_points)
    : is_signed_(codes.type == ElementType::kInt8),
      codes_(codes),
      zero_points_(repeated_to(zero_points, codes.shape)) {}

void CodeMatrices::read(const CodePointers& memory, const IntegerGemm::RowPart& part, std::int16_t* differences) const {
    subtract_zero_points(is_signed_, memory.codes + codes_.offset_of(part), codes_.column_stride,
                         memory.zero_points + zero_points_.offset_of(part), zero_points_.column_stride, part.count,
                         differences);
}

IntegerMatMul::IntegerMatMul(const Geometry& left, const Geometry& right, const Geometry& left_zero_points,
                             const Geometry& right_zero_points, int threads)
    : IntegerMatMul(MatrixStacks(merged_rows(left, right, left_zero_points), right), vector_as_column(left_zero_points),
                    right_zero_points, threads) {}

IntegerMatMul::IntegerMatMul(const MatrixStacks& stacks, const Geometry& left_zero_points,
                             const Geometry& right_zero_points, int threads)
    : left_(stacks.left, left_zero_points),
      right_(stacks.right, right_zero_points),
      product_({.count = stacks.left.axes(0, stacks.batch_axes()).element_count(),
                .rows = stacks.rows(),
                .depth = stacks.depth(),
                .columns = stacks.columns()},
               threads) {}

void IntegerMatMul::run(const CodePointers& left, const CodePointers& right, std::int32_t* output, std::byte* scratch,
                        ThreadPool& pool) const {
    using RowPart = IntegerGemm::RowPart;
    product_.run([&](const RowPart& part, std::int16_t* row) { left_.read(left, part, row); },
                 [&](const RowPart& part, std::int16_t* row) { right_.read(right, part, row); }, output, scratch, pool);
}

}  // namespace sardonyx::cpu
