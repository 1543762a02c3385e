#include "kernels/cpu/gemm/matmul.h"

#include "core/checked_arithmetic.h"
#include "kernels/cpu/gemm/packing.h"

namespace sardonyx::cpu {
namespace {

Geometry with_unit_axis(Geometry vector, size_t position) {
    if (vector.rank() == 1) {
        vector.shape.insert(position, 1);
        vector.strides.insert(position, 0);
    }
    return vector;
}

Geometry as_right_matrices(const Geometry& right) {
    return with_unit_axis(right, 1);
}

Geometry broadcast_stack(const Geometry& matrices, Shape batch) {
    batch.append(matrices.shape.from(matrices.rank() - 2));
    return matrices.broadcast_to(batch);
}

/// Where each matrix of the right operand starts, once packed.
Geometry packed_stack_of(const Geometry& right) {
    const Geometry matrices = as_right_matrices(right);
    Geometry stack = Geometry::dense(right.type, matrices.shape.slice(0, matrices.rank() - 2));
    for (int64_t& stride : stack.strides) {
        stride *= packed_size(matrices.shape[stack.rank()], matrices.shape.back(), right.type);
    }
    return stack;
}

/// The axes in front of the last one along which the right operand changes. Those behind it only add rows on the left.
size_t count_stack_axes(const MatrixStacks& stacks, const Geometry& packed_stack) {
    const Geometry stack = packed_stack.broadcast_to(stacks.left.shape.slice(0, stacks.batch_axes()));
    size_t axes = stack.rank();
    while (axes > 0 && stack.strides[axes - 1] == 0) {
        --axes;
    }
    return axes;
}

}  // namespace

MatrixStacks::MatrixStacks(Geometry left_operand, Geometry right_operand)
    : left(with_unit_axis(left_operand, 0)), right(as_right_matrices(right_operand)) {
    const Shape batch = broadcast_shapes(left.shape.slice(0, left.rank() - 2), right.shape.slice(0, right.rank() - 2));
    left = broadcast_stack(left, batch);
    right = broadcast_stack(right, batch);
}

MatMul::MatMul(const Geometry& left, const Geometry& right, int threads)
    : MatMul(MatrixStacks(left, right), packed_stack_of(right), threads) {}

MatMul::MatMul(const MatrixStacks& stacks, const Geometry& packed_stack, int threads)
    : left_stack_(stacks.left.axes(0, count_stack_axes(stacks, packed_stack))),
      right_stack_(
          packed_stack.broadcast_to(stacks.left.shape.slice(0, stacks.batch_axes())).axes(0, left_stack_.rank())),
      output_matrix_size_(stacks.left.axes(left_stack_.rank(), stacks.left.rank() - 1).element_count() *
                          stacks.columns()),
      product_({.rows = stacks.left.axes(left_stack_.rank(), stacks.left.rank() - 1),
                .runs = {{0, stacks.depth()}},
                .columns = stacks.columns(),
                .output_stride = stacks.columns(),
                .count = left_stack_.element_count(),
                .has_scratch = true,
                .weight_type = stacks.right.type},
               threads) {}

int64_t MatMul::packed_size(const Geometry& right) {
    const Geometry matrices = as_right_matrices(right);
    const size_t stack_axes = matrices.rank() - 2;
    return checked_multiply(matrices.axes(0, stack_axes).element_count(),
                            cpu::packed_size(matrices.shape[stack_axes], matrices.shape.back(), right.type));
}

void MatMul::pack(const Geometry& right, const void* elements, float* packed, ThreadPool& pool) {
    pack_matrices(as_right_matrices(right), 1, elements, packed, pool);
}

void MatMul::run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const auto operands_of = [&](int64_t matrix) {
        GemmOperands one = operands;
        one.left += left_stack_.offset_of(matrix);
        one.packed_right += right_stack_.offset_of(matrix);
        one.output += matrix * output_matrix_size_;
        if (one.epilogue.residual != nullptr) {
            one.epilogue.residual += matrix * output_matrix_size_;
        }
        if (one.epilogue.gate != nullptr) {
            one.epilogue.gate += matrix * output_matrix_size_;
        }
        return one;
    };
    product_.run(operands_of, pool, scratch);
}

}  // namespace sardonyx::cpu
