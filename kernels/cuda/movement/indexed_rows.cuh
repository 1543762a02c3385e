#pragma once

#include "kernels/common/functions.h"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/words.cuh"
#include "kernels/cuda/selection/sorting.cuh"

// Gathers and scatters. Input 1 is the indices. A gather reads the table from input 0, and a scatter reads the listed
// tensor from input 2.

namespace sardonyx::cuda {

/// Pairs the rows of a listed tensor with those of a table. A row is as long as one tuple of indices picks adjacent
/// elements, and may be a single one.
struct IndexedRows {
    /// An axis of the table that one index of a tuple runs along.
    struct Axis {
        int64_t size;
        int64_t stride;
    };

    /// Offsets count bytes.
    struct Row {
        int64_t listed;
        int64_t table;
        bool exists;
    };

    Walk<3> walk;  ///< The listed tensor, the table without its indexed axes, and the first index of each tuple.
    ElementType index_type;
    int tuple_length;
    int64_t tuple_step;
    std::array<Axis, kMaxRank> axes;

    [[nodiscard]] SARDONYX_DEVICE Row locate(const Addresses& at, int64_t number) const {
        const Walk<3>::Offsets offsets = walk.offsets(number);
        Row row{offsets[0], offsets[1], true};
#pragma unroll 1
        for (int part = 0; part < tuple_length; ++part) {
            const int64_t index = load_index(index_type, at.inputs[1], offsets[2] + part * tuple_step);
            if (index < -axes[part].size || index >= axes[part].size) {
                report(at, Fault::kIndex, index);
                return {};
            }
            row.table += (index < 0 ? index + axes[part].size : index) * axes[part].stride;
        }
        return row;
    }
};

struct GatherRows {
    RowWords words;
    IndexedRows rows;

    SARDONYX_DEVICE Move operator()(const Addresses& at, int64_t index) const {
        const int64_t within = words.take_offset(index);
        const IndexedRows::Row row = rows.locate(at, index);
        return row.exists ? Move{input_bytes(at, 0, row.table + within), output_bytes(at, row.listed + within)}
                          : Move{};
    }
};

/// The scratch memory has a ticket for each row of the table, which ends as the number of the last update for it.
struct Tickets {
    IndexedRows rows;
    Extent row_size;

    [[nodiscard]] SARDONYX_DEVICE int64_t& of(const Addresses& at, const IndexedRows::Row& row) const {
        int64_t slot = row.table;
        row_size.take_coordinate(slot);
        return reinterpret_cast<int64_t*>(at.scratch)[slot];
    }
};

/// One launch clears the tickets that will be used, and the next claims them.
struct DrawTickets {
    int64_t tasks;
    Tickets tickets;
    bool clears;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const IndexedRows::Row row = tickets.rows.locate(at, task);
        if (row.exists && clears) {
            tickets.of(at, row) = 0;
        } else if (row.exists) {
            raise_atomically(tickets.of(at, row), task);
        }
    }
};

struct ScatterRows {
    RowWords words;
    Tickets tickets;

    SARDONYX_DEVICE Move operator()(const Addresses& at, int64_t index) const {
        const int64_t within = words.take_offset(index);
        const IndexedRows::Row row = tickets.rows.locate(at, index);
        const bool wins = row.exists && tickets.of(at, row) == index;
        return wins ? Move{input_bytes(at, 2, row.listed + within), output_bytes(at, row.table + within)} : Move{};
    }
};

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

/// A task is one column of one sorted update. That of the first update for a row applies them all. `Number` is float
/// or int64.
template <typename Number>
struct ReduceUpdates {
    /// So many updates are fetched at a time.
    static constexpr int kBatch = 4;

    int64_t tasks;
    int64_t updates;
    Extent row_length;
    size_t order_offset;
    ElementType type;
    BinaryKind reduction;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t rank) const {
        const int64_t column = row_length.take_coordinate(rank);
        const Entry* const order = entries_at(at, order_offset);
        const std::uint64_t place = order[rank].key;
        if (place == kAllBits || (rank > 0 && order[rank - 1].key == place)) {
            return;
        }
        void* const row = output_bytes(at, static_cast<int64_t>(place));
        auto result = load_number<Number>(type, row, column);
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
                result = belongs[turn] ? combined(result, values[turn]) : result;
            }
            goes_on = belongs[kBatch - 1];
        }
        store_number(type, row, column, result);
    }

    [[nodiscard]] SARDONYX_DEVICE Number combined(Number old, Number update) const {
        if (reduction == BinaryKind::kMin || reduction == BinaryKind::kMax) {
            const bool wins = reduction == BinaryKind::kMin ? update < old : update > old;
            if constexpr (std::is_floating_point_v<Number>) {
                return wins || std::isnan(update) ? update : old;
            } else {
                return wins ? update : old;
            }
        }
        if constexpr (std::is_floating_point_v<Number>) {
            const float result = reduction == BinaryKind::kAdd ? old + update : old * update;
            return type == ElementType::kFloat32 ? result : widen(type, narrow(type, result));
        } else {
            const auto left = static_cast<std::uint64_t>(old);
            const auto right = static_cast<std::uint64_t>(update);
            return static_cast<Number>(reduction == BinaryKind::kAdd ? left + right : left * right);
        }
    }
};

}  // namespace sardonyx::cuda
