#include "kernels/cpu/gemm/gemv.h"

#include <algorithm>

#include "core/rounding.h"
#include "kernels/cpu/attention/attention_kernels.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kOutputsPerTask = 64;

/// Long sums are taken in parts, which round less, and read few enough rows at once for each to be fetched ahead.
constexpr int64_t kPartDepth = 16;

// A decoder's step multiplies a vector by a matrix in the same two ways, so these borrow its loops.

void multiply_each_row(const float* vector, const TokenRows& rows, float* results) {
    attention_kernels().score_keys({vector, 1, 0}, rows, {results, 1, 0});
}

void sum_weighted_rows(const float* vector, const TokenRows& rows, float* results) {
    std::fill_n(results, rows.size, 0.0F);
    for (int64_t first = 0; first < rows.count; first += kPartDepth) {
        const TokenRows part{static_cast<const float*>(rows.elements) + first * rows.stride,
                             std::min(kPartDepth, rows.count - first), rows.size, rows.stride};
        attention_kernels().weigh_values({vector + first, 1, 0}, part, {results, 1, 0});
    }
}

bool has_contiguous_columns(const MatrixStacks& stacks) {
    return stacks.depth() == 1 || stacks.right.strides[stacks.batch_axes()] == 1;
}

}  // namespace

bool Gemv::takes(const MatrixStacks& stacks) {
    if (stacks.depth() == 0) {
        return false;
    }
    if (stacks.columns() == 1 && has_contiguous_columns(stacks)) {
        return true;
    }
    // Rows of several matrices that meet the same right operand make packing it worthwhile.
    const bool is_shared = stacks.batch_axes() > 0 && stacks.right.shape[stacks.batch_axes() - 1] > 1 &&
                           stacks.right.strides[stacks.batch_axes() - 1] == 0;
    return stacks.rows() == 1 && !is_shared && (has_contiguous_columns(stacks) || stacks.right.strides.back() == 1);
}

Gemv::Gemv(const MatrixStacks& stacks)
    : is_vector_on_left_(stacks.rows() == 1),
      vector_stack_((is_vector_on_left_ ? stacks.left : stacks.right).axes(0, stacks.batch_axes())),
      matrix_stack_((is_vector_on_left_ ? stacks.right : stacks.left).axes(0, stacks.batch_axes())),
      depth_(stacks.depth()),
      outputs_(stacks.rows() * stacks.columns()),
      output_step_(is_vector_on_left_ ? stacks.right.strides.back() : stacks.left.strides[stacks.batch_axes()]),
      depth_step_(has_contiguous_columns(stacks) ? 1 : stacks.right.strides[stacks.batch_axes()]) {}

void Gemv::add_bias(const float* bias, int64_t first, int64_t count, float* results) const {
    for (int64_t index = 0; index < count; ++index) {
        results[index] += bias[is_vector_on_left_ ? first + index : 0];
    }
}

void Gemv::run(const float* left, const float* right, float* output, const Epilogue& epilogue, ThreadPool& pool) const {
    const VectorKernels& kernels = vector_kernels();
    // Where a task reads a piece of every row of the matrix, long pieces come from memory faster.
    const int64_t share =
        round_up(ceil_divide(outputs_ * matrix_stack_.element_count(), pool.thread_count()), kOutputsPerTask);
    const int64_t task_outputs = depth_step_ == 1 ? kOutputsPerTask : std::min(share, 16 * kOutputsPerTask);
    const int64_t parts = ceil_divide(outputs_, task_outputs);
    // Each output takes a cycle for each vector of the depth, and about 4 to add up the lanes.
    const int64_t cost = std::min(outputs_, task_outputs) * (depth_ / kernels.lanes + 4);
    pool.parallel_for(matrix_stack_.element_count() * parts, cost, [&](WorkRange range) {
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t index = task / parts;
            const int64_t first = task % parts * task_outputs;
            const int64_t count = std::min(task_outputs, outputs_ - first);
            const float* const vector = (is_vector_on_left_ ? left : right) + vector_stack_.offset_of(index);
            const float* const matrix =
                (is_vector_on_left_ ? right : left) + matrix_stack_.offset_of(index) + first * output_step_;
            const int64_t offset = index * outputs_ + first;
            float* const results = output + offset;
            if (depth_step_ == 1) {
                multiply_each_row(vector, {matrix, count, depth_, output_step_}, results);
            } else {
                sum_weighted_rows(vector, {matrix, depth_, count, depth_step_}, results);
            }
            if (epilogue.bias != nullptr) {
                add_bias(epilogue.bias, first, count, results);
            }
            epilogue.finish_after_bias(output, offset, count);
        }
    });
}

}  // namespace sardonyx::cpu
