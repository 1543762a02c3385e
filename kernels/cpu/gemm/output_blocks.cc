#include "kernels/cpu/gemm/output_blocks.h"

#include <algorithm>
#include <limits>
#include <numeric>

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

/// Bringing an element into a core's cache takes about as long as this many multiply-adds.
constexpr double kCostOfAnElement = 8;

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
    // Many products are shared out whole. A few are each cut so that all threads get as many rectangles.
    const bool are_many = sizes.count >= kBlocksPerThread * threads;
    choose_groups(are_many ? 1 : threads / std::gcd<int64_t>(threads, sizes.count));
    splits_columns_first_ = sizes.depth * sizes.columns > 2 * sizes.rows * (sizes.depth + sizes.columns);

    // A block of the left operand stays in the second-level cache while the panels and the output stream past it.
    const int64_t block_rows = std::min(static_cast<int64_t>(level2_cache_size() / 2) / (sizes.row_size + 4), kMaxRows);
    const int64_t tiles = group_tiles();
    const int64_t panels = ceil_divide(sizes.columns, sizes.panel_width) / column_groups_;
    const int64_t wanted =
        threads > 1 ? ceil_divide(threads * kBlocksPerThread, sizes.count * row_groups_ * column_groups_) : 1;
    row_blocks_ = ceil_divide(tiles, std::max<int64_t>(block_rows / sizes.tile_rows, 2));
    const int64_t wanted_of_rows = splits_columns_first_ ? wanted / 2 / panels : wanted;
    row_blocks_ = std::max(row_blocks_, std::min(wanted_of_rows, tiles / kMinTilesPerBlock));
    const int64_t least = ceil_divide(sizes.columns / column_groups_, kMaxBlockColumns);
    column_blocks_ = std::min(std::max(ceil_divide(wanted, row_blocks_), least), panels);
}

/// Takes the grid in which the largest rectangle is done soonest. Threads that share out only rows find the left
/// operand in the core that wrote it, and leave the output where it will be read. But each of them reads all of the
/// right one.
void OutputBlocks::choose_groups(int64_t threads) {
    const int64_t panels = ceil_divide(sizes_.columns, sizes_.panel_width);
    const auto depth = static_cast<double>(sizes_.depth + 1);
    double least = std::numeric_limits<double>::infinity();
    for (int64_t across = 1; across <= std::min(threads, panels); ++across) {
        const int64_t down = std::min(threads / across, ceil_divide(sizes_.rows, sizes_.tile_rows));
        const auto rows = static_cast<double>(ceil_divide(sizes_.rows, down));
        const auto columns =
            static_cast<double>(std::min(ceil_divide(panels, across) * sizes_.panel_width, sizes_.columns));
        const double moved = depth * columns + (across > 1 ? rows * (depth + 2 * columns) : 0);
        if (const double time = rows * columns * depth + kCostOfAnElement * moved; time < least) {
            least = time;
            row_groups_ = down;
            column_groups_ = across;
        }
    }
}

int64_t OutputBlocks::group_tiles() const {
    return ceil_divide(ceil_divide(sizes_.rows, row_groups_), sizes_.tile_rows);
}

OutputBlocks::Block OutputBlocks::rows_of(int64_t group, int64_t block, int64_t blocks) const {
    const int64_t first = share_start(sizes_.rows, 1, row_groups_, group);
    const int64_t rows = share_start(sizes_.rows, 1, row_groups_, group + 1) - first;
    const int64_t begin = share_start(rows, sizes_.tile_rows, blocks, block);
    return {.first_row = first + begin,
            .rows = share_start(rows, sizes_.tile_rows, blocks, block + 1) - begin,
            .padded_row = group * group_tiles() * sizes_.tile_rows + begin};
}

OutputBlocks::Block OutputBlocks::operator[](int64_t index) const {
    const int64_t rectangle = index / (row_blocks_ * column_blocks_);
    const int64_t within = index % (row_blocks_ * column_blocks_);
    const int64_t row_block = splits_columns_first_ ? within % row_blocks_ : within / column_blocks_;
    const int64_t column_block = splits_columns_first_ ? within / row_blocks_ : within % column_blocks_;
    const int64_t first = share_start(sizes_.columns, sizes_.panel_width, column_groups_, rectangle % column_groups_);
    const int64_t columns =
        share_start(sizes_.columns, sizes_.panel_width, column_groups_, rectangle % column_groups_ + 1) - first;

    Block block = rows_of(rectangle / column_groups_, row_block, row_blocks_);
    block.first_column = first + share_start(columns, sizes_.panel_width, column_blocks_, column_block);
    block.end_column = first + share_start(columns, sizes_.panel_width, column_blocks_, column_block + 1);
    return block;
}

}  // namespace sardonyx::cpu
