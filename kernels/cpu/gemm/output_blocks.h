#pragma once

#include "core/tensor/shape.h"

namespace sardonyx::cpu {

/// Cuts the output of a product into blocks of whole tiles, which fit the caches and which threads can share out.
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
    };

    OutputBlocks() = default;
    OutputBlocks(const Sizes& sizes, int threads);

    /// Zero if the output is empty.
    [[nodiscard]] int64_t size() const { return row_blocks_ * column_blocks_; }

    /// Whether threads share out columns before rows. The left operand is then much the smaller.
    [[nodiscard]] bool splits_columns_first() const { return splits_columns_first_; }

    /// The first is the largest.
    Block operator[](int64_t index) const;

private:
    Sizes sizes_{};
    int64_t row_blocks_ = 0;
    int64_t column_blocks_ = 0;
    bool splits_columns_first_ = false;
};

}  // namespace sardonyx::cpu
