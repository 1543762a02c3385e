#include "kernels/cpu/attention/attention.h"

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "core/threading/checkpoint.h"
#include "kernels/cpu/attention/visible_attention.h"

namespace sardonyx::cpu {
namespace {

/// The queries of a task, with their sums, stay in the second-level cache.
constexpr int64_t kMaxTaskQueries = 384;

constexpr int64_t kTasksPerThread = 6;

int64_t size_from_end(const Geometry& tensor, size_t position) {
    return position <= tensor.rank() ? tensor.shape[tensor.rank() - position] : 1;
}

AttentionShape broadcast(AttentionShape shape) {
    const Shape& result = shape.output.shape;
    const int64_t queries = size_from_end(shape.output, 2);
    const int64_t keys = size_from_end(shape.values, 2);
    const auto stack_of = [&](const Geometry& matrices, int64_t rows, int64_t columns) {
        Shape target = result.slice(0, result.size() - 2);
        target.append(Shape{rows, columns});
        return matrices.broadcast_to(target);
    };
    shape.queries = stack_of(shape.queries, queries, shape.queries.shape.back());
    shape.keys = stack_of(shape.keys, shape.queries.shape.back(), keys);
    shape.values = stack_of(shape.values, keys, result.back());
    if (shape.mask) {
        shape.mask = stack_of(*shape.mask, queries, keys);
    }
    return shape;
}

MatrixStrides matrix_strides(const Geometry& stack) {
    return {stack.strides[stack.rank() - 2], stack.strides.back()};
}

int64_t head_offset(const Geometry& stack, int64_t head) {
    return stack.axes(0, stack.rank() - 2).offset_of(head);
}

HeadShape head_of(const AttentionShape& shape) {
    return {.key_count = shape.keys.shape.back(),
            .key_size = shape.queries.shape.back(),
            .value_size = shape.output.shape.back(),
            .queries = matrix_strides(shape.queries),
            .keys = matrix_strides(shape.keys),
            .values = matrix_strides(shape.values),
            .mask = shape.mask ? std::optional(matrix_strides(*shape.mask)) : std::nullopt,
            .output = matrix_strides(shape.output),
            .scale = shape.scale,
            .zero_nan = shape.zero_nan,
            .skips_hidden = shape.skips_hidden};
}

}  // namespace

Attention::Attention(const AttentionShape& shape, int threads)
    : shape_(broadcast(shape)),
      head_(head_of(shape_)),
      tiled_(head_),
      heads_(shape.output.axes(0, shape.output.rank() - 2).element_count()),
      queries_(size_from_end(shape.output, 2)),
      is_tiled_(queries_ > kMaxUnpackedQueries || head_.keys.row != 1 || head_.values.column != 1),
      panels_(is_tiled_ ? ceil_divide(queries_, vector_kernels().panel_width) : 1),
      threads_(threads) {
    const int64_t wanted = threads > 1 ? ceil_divide(threads * kTasksPerThread, std::max<int64_t>(heads_, 1)) : 1;
    parts_per_head_ = std::max({std::min(wanted, panels_), ceil_divide(queries_, kMaxTaskQueries), int64_t{1}});
    workspace_size_ = is_tiled_
                          ? tiled_.workspace_size(ceil_divide(panels_, parts_per_head_) * vector_kernels().panel_width)
                          : round_up(checked_multiply<int64_t>(2, head_.key_count), kFloatsPerLine);
}

size_t Attention::scratch_size() const {
    return static_cast<size_t>(checked_multiply<int64_t>(threads_ * sizeof(float), workspace_size_));
}

void Attention::run(const AttentionOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const int64_t cost =
        (queries_ / parts_per_head_ + 8) * head_.key_count * (head_.key_size + head_.value_size + 32) / 16;
    const auto first_query_of = [&](int64_t part) {
        return std::min(panels_ * part / parts_per_head_ * vector_kernels().panel_width, queries_);
    };
    pool.parallel_for(heads_ * parts_per_head_, cost, [&](WorkRange range) {
        float* const workspace = reinterpret_cast<float*>(scratch) + range.thread * workspace_size_;
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t index = task / parts_per_head_;
            const AttentionOperands head{
                .queries = operands.queries + head_offset(shape_.queries, index),
                .keys = operands.keys + head_offset(shape_.keys, index),
                .values = operands.values + head_offset(shape_.values, index),
                .mask = shape_.mask ? operands.mask + head_offset(*shape_.mask, index) : nullptr,
                .output = operands.output + head_offset(shape_.output, index)};
            if (is_tiled_) {
                const int64_t first = first_query_of(task % parts_per_head_);
                const int64_t end = first_query_of(task % parts_per_head_ + 1);
                if (tiled_.run(head, first, end - first, workspace)) {
                    redo_spoiled(head, first, end);
                }
            } else {
                attend_unpacked(head, workspace);
            }
        }
    });
}

void Attention::attend_unpacked(const AttentionOperands& head, float* workspace) const {
    const VectorKernels& kernels = vector_kernels();
    float* const scores = workspace;
    float* const mask_row = workspace + head_.key_count;
    for (int64_t row = 0; row < queries_; ++row) {
        int64_t first = 0;
        int64_t end = head_.key_count;
        if (head_.mask) {
            copy_matrix(sizeof(float), 1, end, head.mask + row * head_.mask->row, *head_.mask, mask_row, {end, 1});
        }
        while (head_.skips_hidden && end > 0 && mask_row[end - 1] == kHidden) {
            --end;
        }
        while (head_.skips_hidden && first < end && mask_row[first] == kHidden) {
            ++first;
        }
        const int64_t count = end - first;
        kernels.score_keys(head.queries + row * head_.queries.row,
                           {head.keys + first * head_.keys.column, count, head_.key_size, head_.keys.column}, scores);
        kernels.softmax({.input = scores,
                         .output = scores,
                         .count = count,
                         .scale = head_.scale,
                         .mask = head_.mask ? mask_row + first : nullptr,
                         .zero_nan = head_.zero_nan});
        kernels.weigh_values(scores,
                             {head.values + first * head_.values.row, count, head_.value_size, head_.values.row},
                             head.output + row * head_.output.row);
    }
    if (head_.skips_hidden) {
        redo_spoiled(head, 0, queries_);
    }
}

void Attention::redo_spoiled(const AttentionOperands& head, int64_t first_query, int64_t end) const {
    for (int64_t row = first_query; row < end; ++row) {
        float* const output = head.output + row * head_.output.row;
        if (has_nan(output, head_.value_size)) {
            VisibleAttention query(output, head_.value_size);
            query.add(head_, {.queries = head.queries + row * head_.queries.row,
                              .keys = head.keys,
                              .values = head.values,
                              .mask = head.mask + row * head_.mask->row});
            query.finish();
            checkpoint(head_.key_count * (head_.key_size + head_.value_size));
        }
    }
}

}  // namespace sardonyx::cpu
