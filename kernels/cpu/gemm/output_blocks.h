#pragma once

#include "core/tensor/shape.h"

namespace sardonyx::cpu {

/// Cuts the output of a product into an equal rectangle for each thread, and each of those into as many blocks, which
/// fit the caches and let a fast thread relieve a slow one. A rectangle's blocks are consecutive, so they are a share.
///
///                 column groups
///               | 0 : 1 | 4 : 5 |
///         row   | 2 : 3 | 6 : 7 |
///       groups  |-------+-------|
///               | 8 : 9 |  ...  |
class OutputBlocks {
public:
    static constexpr int64_t kMaxRows = 264;

    struct Sizes {
        int64_t rows;
        int64_t depth;
        int64_t columns;
        int64_t count;  ///< How many such products run together.
        int64_t tile_rows;
        int64_t panel_width;
        int64_t row_size;  ///< The bytes of a left row that are read again for each panel.
    };

    struct Block {
        int64_t first_row;
        int64_t rows;
        int64_t first_column;
        int64_t end_column;
        int64_t padded_row;  ///< The first, if each group of rows were padded to as many whole tiles.
    };

    OutputBlocks() = default;
    OutputBlocks(const Sizes& sizes, int threads);

    /// Zero if the output is empty.
    [[nodiscard]] int64_t size() const { return row_groups_ * column_groups_ * row_blocks_ * column_blocks_; }

    /// Whether threads share out columns before rows. The left operand is then much the smaller.
    [[nodiscard]] bool splits_columns_first() const { return splits_columns_first_; }

    /// The first is the largest.
    Block operator[](int64_t index) const;

    /// The rows, cut at the same places into single tiles. The last of a group may be empty.
    [[nodiscard]] int64_t tile_count() const { return row_groups_ * group_tiles(); }
    [[nodiscard]] Block tile(int64_t index) const {
        return rows_of(index / group_tiles(), index % group_tiles(), group_tiles());
    }

private:
    void choose_groups(int64_t threads);
    [[nodiscard]] int64_t group_tiles() const;
    [[nodiscard]] Block rows_of(int64_t group, int64_t block, int64_t blocks) const;

    Sizes sizes_{};
    int64_t row_groups_ = 1;
    int64_t column_groups_ = 1;
    int64_t row_blocks_ = 0;  // These two are of one rectangle.
    int64_t column_blocks_ = 0;
    bool splits_columns_first_ = false;
};

}  // namespace sardonyx::cpu
