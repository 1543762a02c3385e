#include "kernels/cpu/gemm/grouped_matmul.h"

#include <algorithm>
#include <numeric>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "core/threading/checkpoint.h"
#include "kernels/cpu/gemm/generic_gemm.h"

namespace sardonyx::cpu {
namespace {

/// Enough for the arithmetic to outweigh reading the matrix again for the next batch.
constexpr int64_t kMostRowsInBatch = 96;

}  // namespace

GroupedMatMul::GroupedMatMul(const Geometry& weights, const Geometry& picks, bool is_packed, int threads)
    : groups_(weights.shape[0]), matrix_(weights.without_axis(0)), picks_(picks) {
    const int64_t most_rows = std::min(picks.element_count(), kMostRowsInBatch);
    const bool is_float32 = weights.type == ElementType::kFloat32;
    size_t product_size = 0;
    for (int64_t rows = 1; is_float32 && rows <= most_rows; ++rows) {
        product_size = std::max(product_size, products_.emplace_back(batch_of(rows), matrix_, threads).scratch_size());
    }
    const auto after = [](size_t start, int64_t count, size_t size) {
        return checked_add(start, round_up(checked_multiply(static_cast<size_t>(count), size), kAlignment));
    };
    const size_t batch_size = most_rows * element_size(weights.type);
    scratch_.rows = after(0, picks.element_count(), sizeof(int64_t));
    scratch_.results = after(scratch_.rows, matrix_.shape[0], batch_size);
    scratch_.matrix = after(scratch_.results, matrix_.shape[1], batch_size);
    scratch_.product =
        after(scratch_.matrix, is_float32 && !is_packed ? MatMul::packed_size(matrix_) : 0, sizeof(float));
    scratch_.end = checked_add(scratch_.product, product_size);
}

Geometry GroupedMatMul::batch_of(int64_t rows) const {
    return Geometry::dense(matrix_.type, {rows, matrix_.shape[0]});
}

template <typename T>
void GroupedMatMul::run_group(int64_t group, std::span<const int64_t> picks, const Operands& operands,
                              std::byte* scratch, ThreadPool& pool) const {
    const int64_t depth = matrix_.shape[0];
    const int64_t columns = matrix_.shape[1];
    auto* rows = reinterpret_cast<T*>(scratch + scratch_.rows);
    auto* results = reinterpret_cast<T*>(scratch + scratch_.results);
    const T* bias = operands.bias != nullptr ? static_cast<const T*>(operands.bias) + group * columns : nullptr;
    const auto stored_matrix = [&] { return static_cast<const T*>(operands.weights) + group * depth * columns; };

    const float* packed = nullptr;
    if (operands.packed_weights != nullptr) {
        packed = operands.packed_weights + group * MatMul::packed_size(matrix_);
    } else if (std::is_same_v<T, float>) {
        auto* room = reinterpret_cast<float*>(scratch + scratch_.matrix);
        MatMul::pack(matrix_, stored_matrix(), room, pool);
        packed = room;
    }

    for (; !picks.empty(); picks = picks.subspan(std::min<size_t>(picks.size(), kMostRowsInBatch))) {
        const int64_t count = std::min<int64_t>(std::ssize(picks), kMostRowsInBatch);
        checkpoint(count * (depth + columns));
        for (int64_t row = 0; row < count; ++row) {
            const T* source = static_cast<const T*>(operands.rows) + picks[row] / picks_.shape[1] * depth;
            std::copy_n(source, depth, rows + row * depth);
        }
        if constexpr (std::is_same_v<T, float>) {
            products_[count - 1].run({.left = rows, .packed_right = packed, .output = results},
                                     scratch + scratch_.product, pool);
        } else {
            multiply_with_eigen(MatrixStacks(batch_of(count), matrix_), rows, stored_matrix(), results, pool);
        }
        for (int64_t row = 0; row < count; ++row) {
            const T* result = results + row * columns;
            T* destination = static_cast<T*>(operands.output) + picks[row] * columns;
            if (bias != nullptr) {
                std::transform(result, result + columns, bias, destination, std::plus<>());
            } else {
                std::copy_n(result, columns, destination);
            }
        }
    }
}

void GroupedMatMul::run(const Operands& operands, std::byte* scratch, ThreadPool& pool) const {
    const auto group_of = [&](int64_t pick) { return read_index({picks_, operands.picks}, pick); };
    const std::span order(reinterpret_cast<int64_t*>(scratch), static_cast<size_t>(picks_.element_count()));
    std::iota(order.begin(), order.end(), int64_t{0});
    CheckpointCounter counter;
    std::ranges::sort(order, counter.counting(std::less()),
                      [&](int64_t pick) { return std::pair(group_of(pick), pick); });
    for (auto first = order.begin(); first != order.end();) {
        const int64_t group = group_of(*first);
        require(group >= 0 && group < groups_, "the group index {} is out of range for {} groups", group, groups_);
        const auto last = std::find_if(first, order.end(), [&](int64_t pick) { return group_of(pick) != group; });
        if (matrix_.type == ElementType::kFloat32) {
            run_group<float>(group, {first, last}, operands, scratch, pool);
        } else {
            run_group<double>(group, {first, last}, operands, scratch, pool);
        }
        first = last;
    }
}

}  // namespace sardonyx::cpu
