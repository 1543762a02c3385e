#include "kernels/cpu/product.h"

#include <algorithm>
#include <array>

#include "core/cpu_features.h"
#include "core/rounding.h"
#include "kernels/cpu/strided.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kMaxBlockDepth = 512;
constexpr int64_t kMaxBlockRows = 264;
constexpr int64_t kMinTilesPerBlock = 4;
constexpr int64_t kTasksPerThread = 8;

/// The start of part `index` when `total` is shared evenly among `parts`.
int64_t share_start(int64_t total, int64_t parts, int64_t index) {
    return total / parts * index + std::min(index, total % parts);
}

}  // namespace

Product::Product(const Dimensions& dimensions, int threads)
    : kernels_(&vector_kernels()),
      row_geometry_(coalesced(dimensions.rows)),
      rows_(dimensions.rows.element_count()),
      columns_(dimensions.columns),
      output_stride_(dimensions.output_stride),
      count_(rows_ > 0 && columns_ > 0 ? dimensions.count : 0) {
    cut_depth(dimensions.runs);
    if (count_ > 0) {
        cut_output(threads);
    }
}

void Product::cut_depth(const std::vector<DepthRun>& runs) {
    for (const DepthRun& run : runs) {
        depth_ += run.length;
    }
    constexpr int64_t kGrain = 16;
    const int64_t block_count = std::max<int64_t>(ceil_divide(depth_, kMaxBlockDepth), 1);
    const int64_t block_depth = round_up(ceil_divide(depth_, block_count), kGrain);
    depth_blocks_.emplace_back();
    for (DepthRun run : runs) {
        while (run.length > 0) {
            if (depth_blocks_.back().length == block_depth) {
                depth_blocks_.push_back({.start = depth_blocks_.back().start + block_depth});
            }
            DepthBlock& block = depth_blocks_.back();
            const int64_t taken = std::min(run.length, block_depth - block.length);
            if (!block.runs.empty() && block.runs.back().offset + block.runs.back().length == run.offset) {
                block.runs.back().length += taken;
            } else {
                block.runs.push_back({run.offset, taken});
            }
            block.length += taken;
            run = {run.offset + taken, run.length - taken};
        }
    }
}

void Product::cut_output(int threads) {
    const int64_t tiles = ceil_divide(rows_, kernels_->tile_rows);
    const int64_t panels = ceil_divide(columns_, kernels_->panel_width);

    // A block of the left operand stays in the second-level cache while the panels and the output stream past it.
    const auto cached_floats = static_cast<int64_t>(level2_cache_size() / 2 / sizeof(float));
    const int64_t block_rows = std::min(cached_floats / (depth_blocks_.front().length + 1), kMaxBlockRows);
    row_blocks_ = ceil_divide(tiles, std::max<int64_t>(block_rows / kernels_->tile_rows, 1));

    // Threads share out rows, which keeps activations in the core that wrote them. Only when the right operand is much
    // the larger do they share out its columns, so that each reads a part of it.
    splits_columns_first_ = depth_ * columns_ > 2 * rows_ * (depth_ + columns_);
    const int64_t wanted = threads > 1 ? ceil_divide(threads * kTasksPerThread, count_) : 1;
    if (!splits_columns_first_) {
        row_blocks_ = std::max(row_blocks_,
                               std::min(round_up(std::max(wanted, row_blocks_), threads), tiles / kMinTilesPerBlock));
    }
    column_blocks_ = std::min(ceil_divide(wanted, row_blocks_), panels);
    if (splits_columns_first_) {
        column_blocks_ = std::min(round_up(column_blocks_, threads), panels);
    }
}

Product::Task Product::task(int64_t index) const {
    const int64_t row_block = splits_columns_first_ ? index % row_blocks_ : index / column_blocks_;
    const int64_t column_block = splits_columns_first_ ? index / row_blocks_ : index % column_blocks_;
    const auto row_start = [&](int64_t block) {
        const int64_t height = kernels_->tile_rows;
        return std::min(share_start(ceil_divide(rows_, height), row_blocks_, block) * height, rows_);
    };
    const auto column_start = [&](int64_t block) {
        const int64_t width = kernels_->panel_width;
        return std::min(share_start(ceil_divide(columns_, width), column_blocks_, block) * width, columns_);
    };
    const int64_t first_row = row_start(row_block);
    return {first_row, row_start(row_block + 1) - first_row, column_start(column_block),
            column_start(column_block + 1)};
}

std::span<const float> Product::panel(const float* packed, int64_t column, const DepthBlock& block) const {
    // The number of lanes is a power of two.
    const int64_t width = std::min(kernels_->panel_width, (columns_ - column + kernels_->lanes - 1) & -kernels_->lanes);
    return {packed + column * depth_ + block.start * width, static_cast<size_t>(block.length * width)};
}

void Product::run(FunctionRef<ProductOperands(int64_t)> operands, ThreadPool& pool) const {
    const int64_t tasks = row_blocks_ * column_blocks_;
    // With few rows, reading the panels takes longer than multiplying them.
    const int64_t cost = (rows_ + kernels_->tile_rows) * columns_ / tasks * (depth_ + 1) / (2 * kernels_->lanes);
    pool.parallel_for(count_ * tasks, cost, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            run_task(index % tasks, operands(index / tasks));
        }
    });
}

void Product::run_task(int64_t index, const ProductOperands& operands) const {
    const Task part = task(index);
    std::array<int64_t, kMaxBlockRows> row_offsets;
    Cursor cursor(row_geometry_, part.first_row);
    for (int64_t row = 0; row < part.rows; ++row, cursor.advance()) {
        row_offsets[row] = cursor.offset();
    }
    const int64_t next_task_column = task((index + 1) % (row_blocks_ * column_blocks_)).first_column;
    const Epilogue& epilogue = operands.epilogue;

    PanelProduct product{.left = operands.left,
                         .row_offsets = {row_offsets.data(), static_cast<size_t>(part.rows)},
                         .addend_stride = output_stride_,
                         .output_stride = output_stride_};
    for (const DepthBlock& block : depth_blocks_) {
        const bool is_first = &block == &depth_blocks_.front();
        const bool is_last = &block == &depth_blocks_.back();
        product.runs = block.runs;
        product.activation = is_last ? epilogue.activation : UnaryFunction();
        const float* addend = is_first ? epilogue.residual : operands.output;
        for (int64_t column = part.first_column; column < part.end_column; column += kernels_->panel_width) {
            const int64_t output_offset = part.first_row * output_stride_ + column;
            product.panel = panel(operands.packed_right, column, block).data();
            product.columns = std::min(kernels_->panel_width, columns_ - column);
            product.bias = is_first && epilogue.bias != nullptr ? epilogue.bias + column : nullptr;
            product.addend = addend != nullptr ? addend + output_offset : nullptr;
            product.output = operands.output + output_offset;
            if (column + kernels_->panel_width < part.end_column) {
                product.upcoming = panel(operands.packed_right, column + kernels_->panel_width, block);
            } else if (is_last) {
                product.upcoming = panel(operands.packed_right, next_task_column, depth_blocks_.front());
            } else {
                product.upcoming = panel(operands.packed_right, part.first_column, *std::next(&block));
            }
            kernels_->multiply_panel(product);
        }
    }
}

}  // namespace sardonyx::cpu
