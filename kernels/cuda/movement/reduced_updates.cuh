#pragma once

#include <cmath>
#include <limits>

#include "kernels/common/functions.h"
#include "kernels/cuda/movement/indexed_rows.cuh"
#include "kernels/cuda/selection/sorting.cuh"

// Scatters with a reduction. Sorting takes the place of atomics, so that results do not depend on timing. A fold starts
// a total from an element of the table, adds its updates in their order, and gives the result.

namespace sardonyx::cuda {

/// Sorts the updates by where they go, into the scratch memory.
struct UpdateOrder {
    IndexedRows rows;
    size_t offset;

    [[nodiscard]] SARDONYX_DEVICE Entry load(const Addresses& at, int64_t /*list*/, int64_t number) const {
        const IndexedRows::Row row = rows.locate(at, number);
        return {row.exists ? static_cast<std::uint64_t>(row.table) : kAllBits, static_cast<std::uint64_t>(number)};
    }

    SARDONYX_DEVICE void store(const Addresses& at, int64_t /*list*/, int64_t rank, const Entry& entry) const {
        entries_at(at, offset)[rank] = entry;
    }
};

/// A sum, product, minimum or maximum that is rounded to the type at every step. `T` is float, double or int64.
template <typename T>
struct Combining {
    using Number = T;

    ElementType type;
    BinaryKind kind;

    static SARDONYX_DEVICE T start(T first) { return first; }
    static SARDONYX_DEVICE T result(T total) { return total; }

    [[nodiscard]] SARDONYX_DEVICE T add(T old, T update) const {
        if (kind == BinaryKind::kMin || kind == BinaryKind::kMax) {
            const bool wins = kind == BinaryKind::kMin ? update < old : update > old;
            if constexpr (std::is_floating_point_v<T>) {
                return wins || std::isnan(update) ? update : old;
            } else {
                return wins ? update : old;
            }
        }
        // Integers wrap around.
        using Operand = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
        const auto left = static_cast<Operand>(old);
        const auto right = static_cast<Operand>(update);
        const auto total = static_cast<T>(kind == BinaryKind::kAdd ? left + right : left * right);
        if constexpr (std::is_same_v<T, float>) {
            return type == ElementType::kFloat32 ? total : widen(type, narrow(type, total));
        } else {
            return total;
        }
    }
};

template <typename T>
struct AveragingFloats {
    using Number = T;

    static constexpr T kShrinkage = 0x1p-48F;

    struct Total {
        T sum;
        T shrunk_sum;  ///< It serves where the sum overflows.
        int64_t count;
    };

    static SARDONYX_DEVICE Total start(T first) { return {first, first * kShrinkage, 1}; }

    static SARDONYX_DEVICE Total add(const Total& total, T update) {
        return {total.sum + update, total.shrunk_sum + update * kShrinkage, total.count + 1};
    }

    static SARDONYX_DEVICE T result(const Total& total) {
        constexpr T kLargest = std::numeric_limits<T>::max();
        const auto count = static_cast<T>(total.count);
        if (std::isfinite(total.sum)) {
            return total.sum / count;
        }
        const T mean = total.shrunk_sum / count / kShrinkage;
        return std::isfinite(total.shrunk_sum) ? clamped(mean, -kLargest, kLargest) : mean;
    }
};

/// The mean is rounded down.
struct AveragingIntegers {
    using Number = int64_t;

    struct Total {
        __int128_t sum;
        int64_t count;
    };

    static SARDONYX_DEVICE Total start(int64_t first) { return {first, 1}; }

    static SARDONYX_DEVICE Total add(const Total& total, int64_t update) {
        return {total.sum + update, total.count + 1};
    }

    static SARDONYX_DEVICE int64_t result(const Total& total) {
        return static_cast<int64_t>((total.sum < 0 ? total.sum - (total.count - 1) : total.sum) / total.count);
    }
};

/// A task is one column of one sorted update. That of the first update for a row applies them all.
template <typename Fold>
struct ReduceUpdates {
    using Number = typename Fold::Number;

    /// So many updates are fetched at a time.
    static constexpr int kBatch = 4;

    int64_t tasks;
    int64_t updates;
    Extent row_length;
    size_t order_offset;
    ElementType type;
    Fold fold;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t rank) const {
        const int64_t column = row_length.take_coordinate(rank);
        const Entry* const order = entries_at(at, order_offset);
        const std::uint64_t place = order[rank].key;
        if (place == kAllBits || (rank > 0 && order[rank - 1].key == place)) {
            return;
        }
        void* const row = output_bytes(at, static_cast<int64_t>(place));
        auto total = fold.start(load_number<Number>(type, row, column));
        for (bool goes_on = true; goes_on; rank += kBatch) {
            Number values[kBatch];
            bool belongs[kBatch];
#pragma unroll
            for (int turn = 0; turn < kBatch; ++turn) {
                const Entry entry = order[least(rank + turn, updates - 1)];
                const int64_t offset = static_cast<int64_t>(entry.position) * row_length.size() + column;
                belongs[turn] = rank + turn < updates && entry.key == place;
                values[turn] = belongs[turn] ? load_number<Number>(type, at.inputs[2], offset) : 0;
            }
#pragma unroll
            for (int turn = 0; turn < kBatch; ++turn) {
                if (belongs[turn]) {
                    total = fold.add(total, values[turn]);
                }
            }
            goes_on = belongs[kBatch - 1];
        }
        store_number(type, row, column, fold.result(total));
    }
};

}  // namespace sardonyx::cuda
