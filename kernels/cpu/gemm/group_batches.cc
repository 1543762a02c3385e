#include "kernels/cpu/gemm/group_batches.h"

#include <algorithm>
#include <numeric>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/memory/aligned_memory.h"
#include "core/tensor/element_traits.h"
#include "core/threading/checkpoint.h"
#include "kernels/cpu/movement/indexing.h"

namespace sardonyx::cpu {
namespace {

/// Enough for the arithmetic to outweigh reading the matrix again for the next batch.
constexpr int64_t kMostRowsInBatch = 96;

}  // namespace

GroupBatches::GroupBatches(const Geometry& weights, const Geometry& picks) : weights_(weights), picks_(picks) {
    const auto batch_size = [&](int64_t length) {
        return aligned_size(storage_size(weights.type, checked_multiply(most_rows(), length)));
    };
    rows_offset_ = aligned_size(storage_size(ElementType::kInt64, picks.element_count()));
    results_offset_ = checked_add(rows_offset_, batch_size(weights.shape[1]));
    scratch_size_ = checked_add(results_offset_, batch_size(weights.shape[2]));
}

int64_t GroupBatches::most_rows() const {
    return std::min(picks_.element_count(), kMostRowsInBatch);
}

template <typename T>
void GroupBatches::run_group(int64_t group, std::span<const int64_t> picks, const Operands& operands,
                             std::byte* scratch, FunctionRef<void(const Batch&)> multiply) const {
    const int64_t depth = weights_.shape[1];
    const int64_t columns = weights_.shape[2];
    auto* rows = reinterpret_cast<T*>(scratch + rows_offset_);
    auto* results = reinterpret_cast<T*>(scratch + results_offset_);
    const T* bias = operands.bias != nullptr ? static_cast<const T*>(operands.bias) + group * columns : nullptr;
    for (int64_t first = 0; first < std::ssize(picks); first += kMostRowsInBatch) {
        const int64_t count = std::min(std::ssize(picks) - first, kMostRowsInBatch);
        checkpoint(count * (depth + columns));
        for (int64_t row = 0; row < count; ++row) {
            const T* source = static_cast<const T*>(operands.rows) + picks[first + row] / picks_.shape[1] * depth;
            std::copy_n(source, depth, rows + row * depth);
        }
        multiply({group, first == 0, count, rows, results});
        for (int64_t row = 0; row < count; ++row) {
            const T* result = results + row * columns;
            T* destination = static_cast<T*>(operands.output) + picks[first + row] * columns;
            if (bias != nullptr) {
                std::transform(result, result + columns, bias, destination, std::plus<>());
            } else {
                std::copy_n(result, columns, destination);
            }
        }
    }
}

void GroupBatches::run(const Operands& operands, std::byte* scratch, FunctionRef<void(const Batch&)> multiply) const {
    const auto group_of = [&](int64_t pick) { return read_index({picks_, operands.picks}, pick); };
    const std::span order(reinterpret_cast<int64_t*>(scratch), static_cast<size_t>(picks_.element_count()));
    std::iota(order.begin(), order.end(), int64_t{0});
    CheckpointCounter counter;
    std::ranges::sort(order, counter.counting(std::less()),
                      [&](int64_t pick) { return std::pair(group_of(pick), pick); });
    const int64_t groups = weights_.shape[0];
    for (auto first = order.begin(); first != order.end();) {
        const int64_t group = group_of(*first);
        require(group >= 0 && group < groups, "the group index {} is out of range for {} groups", group, groups);
        const auto last = std::find_if(first, order.end(), [&](int64_t pick) { return group_of(pick) != group; });
        if (weights_.type == ElementType::kFloat32) {
            run_group<float>(group, {first, last}, operands, scratch, multiply);
        } else {
            run_group<double>(group, {first, last}, operands, scratch, multiply);
        }
        first = last;
    }
}

}  // namespace sardonyx::cpu
