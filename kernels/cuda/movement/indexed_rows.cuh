#pragma once

#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/words.cuh"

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

}  // namespace sardonyx::cuda
