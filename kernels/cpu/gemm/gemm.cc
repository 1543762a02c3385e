#include "kernels/cpu/gemm/gemm.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/memory/aligned_memory.h"
#include "core/platform/amx.h"
#include "core/rounding.h"
#include "core/threading/checkpoint.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/gemm/half_panel.h"

namespace sardonyx::cpu {
namespace {

/// A tile's 6 left rows of this depth take 12 KiB, and so stay in the first-level cache while a panel streams past.
constexpr int64_t kMaxBlockDepth = 512;

/// AMX is so quick that writing the sums between blocks would take longer than making them.
constexpr int64_t kMaxAmxBlockDepth = 1536;

// Packing the left operand costs one pass over it, and saves a little on each panel that reads it. So it pays only for
// long rows that many panels read.
constexpr int64_t kLeastPackedDepth = 192;
constexpr int64_t kLeastPackedPanels = 8;

void apply_gate(const float* gate, const OutputBlocks::Block& part, float* output, int64_t stride) {
    for (int64_t row = part.first_row; gate != nullptr && row < part.first_row + part.rows; ++row) {
        Epilogue{.gate = gate}.activate_and_gate(output, row * stride + part.first_column,
                                                 part.end_column - part.first_column);
    }
}

void list_offsets(const Geometry& rows, int64_t first, std::span<int64_t> offsets) {
    const int64_t stride = rows.strides.back();
    for_each_run(rows, first, std::ssize(offsets), [=](int64_t offset, int64_t done, int64_t length) {
        for (int64_t row = 0; row < length; ++row) {
            offsets[done + row] = offset + row * stride;
        }
    });
}

}  // namespace

void Epilogue::activate_and_gate(float* output, int64_t first, int64_t count) const {
    float* const results = output + first;
    if (activation.kind != UnaryKind::kIdentity) {
        vector_kernels().apply_unary(activation, results, results, count);
    }
    if (gate != nullptr) {
        vector_kernels().apply_binary(BinaryKind::kMultiply, results, gate + first, results, count);
    }
}

void Epilogue::finish_after_bias(float* output, int64_t first, int64_t count) const {
    if (residual != nullptr) {
        vector_kernels().apply_binary(BinaryKind::kAdd, output + first, residual + first, output + first, count);
    }
    activate_and_gate(output, first, count);
}

Gemm::Gemm(const Dimensions& dimensions, int threads)
    : kernels_(&vector_kernels()),
      columns_(dimensions.columns),
      first_packed_row_(dimensions.skipped_depth_before),
      output_stride_(dimensions.output_stride),
      count_(dimensions.count),
      has_scratch_(dimensions.has_scratch),
      makes_left_(dimensions.makes_left),
      has_whole_rounds_(
          std::ranges::all_of(dimensions.runs, [](DepthRun run) { return run.length % kStepsPerRound == 0; })),
      weight_type_(dimensions.weight_type),
      uses_amx_(is_paired() && dimensions.has_scratch && can_multiply_tiles()),
      tile_rows_(uses_amx_ ? 2 * kAmxSide : kTileRows) {
    cut_depth(dimensions.runs);
    packed_depth_ = first_packed_row_ + depth_ + dimensions.skipped_depth_after;
    if (weight_type_ == ElementType::kFloat16) {
        widened_floats_ = round_up(depth_blocks_->front().length * kernels_->panel_width, kFloatsPerLine);
    }
    cut_rows(dimensions.rows, threads);
}

Gemm Gemm::with_rows(const Geometry& rows, int threads) const {
    Gemm product = *this;
    product.cut_rows(rows, threads);
    return product;
}

void Gemm::cut_rows(const Geometry& rows, int threads) {
    row_geometry_ = coalesced(rows);
    rows_ = rows.element_count();
    threads_ = threads;
    const int64_t block_floats = packed_length(depth_blocks_->front().length);
    blocks_ = OutputBlocks({.rows = rows_,
                            .depth = depth_,
                            .columns = columns_,
                            .count = count_,
                            .tile_rows = tile_rows_,
                            .panel_width = kernels_->panel_width,
                            .row_size = block_floats * int64_t{sizeof(float)}},
                           threads);
    packing_ = choose_packing();
    task_floats_ =
        packing_ == LeftPacking::kByTask ? round_up(padded_rows(blocks_[0].rows) * block_floats, kFloatsPerLine) : 0;
}

Gemm::LeftPacking Gemm::choose_packing() const {
    if (!has_scratch_ || blocks_.size() == 0) {
        return LeftPacking::kNone;
    }
    if (makes_left_) {
        return blocks_[0].end_column < columns_ ? LeftPacking::kShared : LeftPacking::kByTask;
    }
    if (is_paired()) {
        return blocks_.splits_columns_first() && count_ == 1 ? LeftPacking::kShared : LeftPacking::kByTask;
    }
    if (rows_ < 2 * kTileRows || depth_ < kLeastPackedDepth || !has_whole_rounds_) {
        return LeftPacking::kNone;
    }
    const int64_t least_columns = kLeastPackedPanels * kernels_->panel_width;
    const int64_t task_columns = blocks_[0].end_column;
    if (task_columns >= least_columns && (!blocks_.splits_columns_first() || task_columns == columns_)) {
        return LeftPacking::kByTask;
    }
    const bool is_shared = columns_ >= least_columns && count_ == 1 && task_columns < columns_;
    return is_shared ? LeftPacking::kShared : LeftPacking::kNone;
}

int64_t Gemm::padded_rows(int64_t rows) const {
    return round_up(rows, tile_rows_);
}

int64_t Gemm::packed_length(int64_t elements) const {
    const int64_t floats = is_paired() ? elements / 2 : elements;
    return uses_amx_ ? round_up(floats, kAmxSide) : floats;
}

int64_t Gemm::packed_left_floats() const {
    return packing_ == LeftPacking::kShared ? blocks_.tile_count() * tile_rows_ * packed_length(depth_)
                                            : threads_ * task_floats_;
}

size_t Gemm::scratch_size() const {
    return (threads_ * widened_floats_ + packed_left_floats()) * sizeof(float);
}

void Gemm::pack_left(const GemmOperands& operands, int64_t first_row, int64_t rows, const DepthBlock& block,
                     float* packed) const {
    if (makes_left_) {
        (*operands.make_left)({first_row, rows, block.start, block.length, packed});
        return;
    }
    const float* const left = operands.left;
    if (uses_amx_) {
        pack_left_for_amx(left, first_row, rows, block, packed);
        return;
    }
    Cursor cursor(row_geometry_, first_row);
    for (int64_t done = 0; done < rows; done += kTileRows) {
        // A short last tile repeats its last row.
        std::array<const float*, kTileRows> starts{};
        for (int64_t row = 0; row < kTileRows; ++row) {
            starts[row] = done + row < rows ? left + cursor.offset() : starts[row - 1];
            cursor.advance(done + row < rows ? 1 : 0);
        }
        for (const DepthRun& run : block.runs) {
            std::array<const float*, kTileRows> sources{};
            std::ranges::transform(starts, sources.begin(), [&](const float* start) { return start + run.offset; });
            if (!is_paired()) {
                kernels_->interleave_rows(sources, run.length, packed);
            }
            for (int64_t row = 0; is_paired() && row < std::min(kTileRows, rows - done); ++row) {
                kernels_->round_to_pairs(sources[row], run.length, packed + row * kStepsPerRound,
                                         kTileRows * kStepsPerRound);
            }
            packed += kTileRows * packed_length(run.length);
        }
    }
}

void Gemm::pack_left_for_amx(const float* left, int64_t first_row, int64_t rows, const DepthBlock& block,
                             float* packed) const {
    Cursor cursor(row_geometry_, first_row);
    for (int64_t row = 0; row < rows; ++row, cursor.advance()) {
        for (const DepthRun& run : block.runs) {
            kernels_->round_row_to_pairs(left + cursor.offset() + run.offset, run.length, packed);
            packed += run.length / 2;
        }
        packed = std::fill_n(packed, packed_length(block.length) - block.length / 2, 0.0F);
    }
}

int64_t Gemm::shared_rows_offset(int64_t padded_row, const DepthBlock& block) const {
    return blocks_.tile_count() * tile_rows_ * packed_length(block.start) + padded_row * packed_length(block.length);
}

void Gemm::pack_all_rows(const GemmOperands& operands, float* packed, ThreadPool& pool) const {
    pool.parallel_for(blocks_.tile_count(), tile_rows_ * depth_ / 2, [&](WorkRange tiles) {
        for (int64_t index = tiles.begin; index < tiles.end; ++index) {
            const OutputBlocks::Block tile = blocks_.tile(index);
            for (const DepthBlock& block : *depth_blocks_) {
                pack_left(operands, tile.first_row, tile.rows, block,
                          packed + shared_rows_offset(tile.padded_row, block));
            }
        }
    });
}

void Gemm::cut_depth(const std::vector<DepthRun>& runs) {
    for (const DepthRun& run : runs) {
        depth_ += run.length;
    }
    const int64_t grain = uses_amx_ ? 2 * kAmxSide : 16;
    const int64_t block_count =
        std::max<int64_t>(ceil_divide(depth_, uses_amx_ ? kMaxAmxBlockDepth : kMaxBlockDepth), 1);
    const int64_t block_depth = round_up(ceil_divide(depth_, block_count), grain);
    CountedVector<DepthBlock> blocks(1);
    for (DepthRun run : runs) {
        while (run.length > 0) {
            if (blocks.back().length == block_depth) {
                blocks.push_back({.start = blocks.back().start + block_depth});
            }
            DepthBlock& block = blocks.back();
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
    depth_blocks_ = std::make_shared<const CountedVector<DepthBlock>>(std::move(blocks));
}

int64_t Gemm::panel_width_at(int64_t column) const {
    // The number of lanes is a power of two.
    return std::min(kernels_->panel_width, (columns_ - column + kernels_->lanes - 1) & -kernels_->lanes);
}

std::span<const float> Gemm::panel(const float* packed, int64_t column, const DepthBlock& block) const {
    const int64_t width = panel_width_at(column);
    const int shift = weight_type_ == ElementType::kFloat32 ? 0 : 1;
    return {packed + ((column * packed_depth_ + (first_packed_row_ + block.start) * width) >> shift),
            static_cast<size_t>(block.length * width) >> shift};
}

void Gemm::run(FunctionRef<GemmOperands(int64_t)> operands, ThreadPool& pool, std::byte* scratch) const {
    const int64_t tasks = blocks_.size();
    if (tasks == 0) {
        return;
    }
    auto* const widened_panels = reinterpret_cast<float*>(scratch);
    float* const packed_left = widened_panels + threads_ * widened_floats_;
    if (packing_ == LeftPacking::kShared) {
        pack_all_rows(operands(0), packed_left, pool);
    }
    // Two vector multiply-adds a cycle. Reading the panels counts as two more tiles, which matters with few rows.
    const int64_t cost = (rows_ + 2 * kTileRows) * columns_ / tasks * (depth_ + 1) / (2 * kernels_->lanes);
    pool.parallel_for(count_ * tasks, cost, [&](WorkRange range) {
        const auto registers = uses_amx_ ? std::make_optional<AmxRegisters>() : std::nullopt;
        const Workspace workspace{packed_left + range.thread * task_floats_,
                                  widened_panels + range.thread * widened_floats_};
        for (int64_t index = range.begin; index < range.end; ++index) {
            // Products whose outputs lie side by side, as a convolution's groups do, share their cache lines and pages.
            const bool takes_turns = columns_ < output_stride_ && !blocks_.splits_columns_first();
            run_task(takes_turns ? index / count_ : index % tasks,
                     operands(takes_turns ? index % count_ : index / tasks), workspace);
        }
    });
}

void Gemm::run_alone(const GemmOperands& operands) const {
    for (int64_t index = 0; index < blocks_.size(); ++index) {
        run_task(index, operands, {});
    }
}

const float* Gemm::packed_rows(const GemmOperands& operands, const OutputBlocks::Block& part, const DepthBlock& block,
                               float* packed, std::span<int64_t> row_offsets) const {
    for (int64_t first = 0; first < part.rows; first += kTileRows) {
        for (int64_t row = first; row < std::min(first + kTileRows, part.rows); ++row) {
            row_offsets[row] =
                first * packed_length(block.length) + (row - first) * (makes_left_ ? block.length : kStepsPerRound);
        }
    }
    if (packing_ == LeftPacking::kShared) {
        return packed + shared_rows_offset(part.padded_row, block);
    }
    pack_left(operands, part.first_row, part.rows, block, packed);
    return packed;
}

void Gemm::multiply_panel(PanelProduct& product, int64_t weights, const Workspace& workspace) const {
    if (weight_type_ == ElementType::kFloat16) {
        multiply_half_panel(product, weights, workspace.widened_panel);
    } else if (is_paired()) {
        (uses_amx_ ? kernels_->multiply_panel_in_tiles : kernels_->multiply_paired_panel)(product);
    } else {
        kernels_->multiply_panel(product);
    }
}

void Gemm::run_task(int64_t index, const GemmOperands& operands, const Workspace& workspace) const {
    const OutputBlocks::Block part = blocks_[index];
    std::array<int64_t, OutputBlocks::kMaxRows> row_offsets;
    if (packing_ == LeftPacking::kNone) {
        list_offsets(row_geometry_, part.first_row, std::span(row_offsets).first(part.rows));
    }
    const int64_t next_task_column = blocks_[(index + 1) % blocks_.size()].first_column;
    const Epilogue& epilogue = operands.epilogue;

    PanelProduct product{.left = operands.left,
                         .row_offsets = {row_offsets.data(), static_cast<size_t>(part.rows)},
                         .addend_stride = output_stride_,
                         .output_stride = output_stride_};
    for (const DepthBlock& block : *depth_blocks_) {
        const bool is_first = &block == &depth_blocks_->front();
        const bool is_last = &block == &depth_blocks_->back();
        const DepthRun packed_run{0, is_paired() ? block.length / 2 : block.length};
        // A check may run a signal's handler, which could release the tile registers.
        if (!is_first && !uses_amx_) {
            checkpoint(part.rows * (part.end_column - part.first_column) * block.length / (2 * kernels_->lanes));
        }
        product.runs = block.runs;
        if (packing_ != LeftPacking::kNone) {
            product.left = packed_rows(operands, part, block, workspace.packed_left, row_offsets);
            product.runs = {&packed_run, 1};
            product.round_stride = (makes_left_ ? 1 : kTileRows) * kStepsPerRound;
        }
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
                product.upcoming = panel(operands.packed_right, next_task_column, depth_blocks_->front());
            } else {
                product.upcoming = panel(operands.packed_right, part.first_column, *std::next(&block));
            }
            multiply_panel(product, block.length * panel_width_at(column), workspace);
        }
    }
    apply_gate(epilogue.gate, part, operands.output, output_stride_);
}

}  // namespace sardonyx::cpu
