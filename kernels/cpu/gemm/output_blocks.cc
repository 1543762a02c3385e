#include "kernels/cpu/gemm/output_blocks.h"

#include <algorithm>

#include "core/platform/cpu_features.h"
#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

/// Each block reads its panels anew, which takes about as long as multiplying one tile by them.
constexpr int64_t kMinTilesPerBlock = 4;
/// A thread that ends early then waits for at most an eighth of its share.
constexpr int64_t kBlocksPerThread = 8;

/// A run can be stopped between two blocks, so even on one thread none may take long.
constexpr int64_t kMaxBlockColumns = 4096;

/// The start of part `index` when `total` is shared evenly among `parts`, in multiples of `unit`.
int64_t share_start(int64_t total, int64_t unit, int64_t parts, int64_t index) {
    const int64_t units = ceil_divide(total, unit);
    return std::min((units / parts * index + std::min(index, units % parts)) * unit, total);
}

}  // namespace

OutputBlocks::OutputBlocks(const Sizes& sizes, int threads) : sizes_(sizes) {
    if (sizes.rows == 0 || sizes.columns == 0 || sizes.count == 0) {
        return;
    }
    const int64_t tiles = ceil_divide(sizes.rows, sizes.tile_rows);
    const int64_t panels = ceil_divide(sizes.columns, sizes.panel_width);

    // A block of the left operand stays in the second-level cache while the panels and the output stream past it.
    const int64_t block_rows = std::min(static_cast<int64_t>(level2_cache_size() / 2) / (sizes.row_size + 4), kMaxRows);
    row_blocks_ = ceil_divide(tiles, std::max<int64_t>(block_rows / sizes.tile_rows, 1));

    // Threads share out rows, which keeps activations in the core that wrote them. Only when the right operand is much
    // the larger do they share out its columns, so that each reads a part of it.
    splits_columns_first_ = sizes.depth * sizes.columns > 2 * sizes.rows * (sizes.depth + sizes.columns);
    const int64_t wanted = threads > 1 ? ceil_divide(threads * kBlocksPerThread, sizes.count) : 1;
    if (!splits_columns_first_) {
        row_blocks_ = std::max(row_blocks_,
                               std::min(round_up(std::max(wanted, row_blocks_), threads), tiles / kMinTilesPerBlock));
    }
    // With many threads, a narrow output has too few panels to go round.
    const int64_t busy = ceil_divide(std::min<int64_t>(wanted, 4 * int64_t{threads}), sizes.count * panels);
    row_blocks_ = std::max(row_blocks_, std::min(busy, tiles));
    column_blocks_ = std::min(ceil_divide(wanted, row_blocks_), panels);
    column_blocks_ = std::max(column_blocks_, ceil_divide(sizes.columns, kMaxBlockColumns));
    if (splits_columns_first_) {
        column_blocks_ = std::min(round_up(column_blocks_, threads), panels);
    }
}

OutputBlocks::Block OutputBlocks::operator[](int64_t index) const {
    const int64_t row_block = splits_columns_first_ ? index % row_blocks_ : index / column_blocks_;
    const int64_t column_block = splits_columns_first_ ? index / row_blocks_ : index % column_blocks_;
    const auto row_start = [&](int64_t block) {
        return share_start(sizes_.rows, sizes_.tile_rows, row_blocks_, block);
    };
    const auto column_start = [&](int64_t block) {
        return share_start(sizes_.columns, sizes_.panel_width, column_blocks_, block);
    };
    const int64_t first_row = row_start(row_block);
    return {first_row, row_start(row_block + 1) - first_row, column_start(column_block),
            column_start(column_block + 1)};
}

}  // namespace sardonyx::cpu
