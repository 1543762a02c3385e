#include "kernels/cpu/quantized/packed_block_matmul.h"

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

/// So few rows wait for memory. Their blocks are cut no smaller than this, so that the streams of weights are long.
constexpr int64_t kMaxStreamingRows = 16;
constexpr int64_t kLeastStreamedBytes = int64_t{1} << 18;

}  // namespace

PackedBlockMatMul::PackedBlockMatMul(int64_t rows, int64_t depth, const BlockStrips& weights, bool may_quantize,
                                     int threads)
    : rows_(rows),
      depth_(depth),
      weights_(weights),
      quantizes_(may_quantize && weights.table == nullptr),
      threads_(threads) {
    const BlockKernels& kernels = block_kernels();
    OutputBlocks::Sizes sizes{.rows = rows,
                              .depth = depth,
                              .columns = weights.columns,
                              .count = 1,
                              .tile_rows = quantizes_ ? kernels.code_tile_rows : kernels.number_tile_rows,
                              .panel_width = kernels.tile_strips * kernels.lanes,
                              .row_size = quantizes_ ? 2 * depth : kernels.panel_size / kernels.lanes};
    if (rows > 0 && rows <= kMaxStreamingRows) {
        const int64_t bytes = ceil_divide(weights.columns, kernels.lanes) * weights.strip_size;
        const int64_t parts = round_up(std::max<int64_t>(bytes / kLeastStreamedBytes, 1), threads);
        sizes.tile_rows = rows;
        sizes.panel_width = round_up(ceil_divide(weights.columns, parts), 4 * kernels.lanes);
    }
    blocks_ = OutputBlocks(sizes, threads);
}

size_t PackedBlockMatMul::scratch_size() const {
    if (quantizes_) {
        return checked_multiply(rows_, weights_.depth() + chunks() * int64_t{sizeof(ChunkSummary)});
    }
    const int64_t padded_rows = depth_ != weights_.depth() ? checked_multiply(rows_, weights_.depth()) : 0;
    return checked_multiply<size_t>(threads_ * block_kernels().panel_size + padded_rows, sizeof(float));
}

void PackedBlockMatMul::quantize_rows(const float* left, std::int8_t* codes, ChunkSummary* summaries,
                                      ThreadPool& pool) const {
    const BlockKernels& kernels = block_kernels();
    const int64_t length = weights_.chunk_length();
    const int64_t whole = depth_ / length * length;
    pool.parallel_for(rows_, 2 * depth_, [&](WorkRange rows) {
        for (int64_t row = rows.begin; row < rows.end; ++row) {
            const float* const numbers = left + row * depth_;
            std::int8_t* const own_codes = codes + row * weights_.depth();
            ChunkSummary* const own_summaries = summaries + row * chunks();
            kernels.quantize_chunks(numbers, whole, length, own_codes, own_summaries);
            for (int64_t first = whole; first < weights_.depth(); first += length) {
                std::array<float, kMaxChunkLength> rest{};
                std::copy(numbers + std::min(first, depth_), numbers + depth_, rest.begin());
                kernels.quantize_chunks(rest.data(), length, length, own_codes + first, own_summaries + first / length);
            }
        }
    });
}

void PackedBlockMatMul::run(const float* left, float* output, const Epilogue& epilogue, std::byte* scratch,
                            ThreadPool& pool) const {
    BlockStripProduct product{.numbers = left, .bias = epilogue.bias, .residual = epilogue.residual, .output = output};
    auto* const panels = reinterpret_cast<float*>(scratch);
    const int64_t panel_size = quantizes_ ? 0 : block_kernels().panel_size;
    if (quantizes_) {
        auto* const codes = reinterpret_cast<std::int8_t*>(scratch);
        auto* const summaries = reinterpret_cast<ChunkSummary*>(scratch + rows_ * weights_.depth());
        quantize_rows(left, codes, summaries, pool);
        product.codes = codes;
        product.summaries = summaries;
    } else if (depth_ != weights_.depth()) {
        float* padded = panels + threads_ * panel_size;
        product.numbers = padded;
        for (int64_t row = 0; row < rows_; ++row) {
            padded = std::fill_n(std::copy_n(left + row * depth_, depth_, padded), weights_.depth() - depth_, 0.0F);
        }
    }
    // About 32 multiply-adds a cycle. Reading the weights counts as 4 more rows.
    const int64_t cost = (rows_ + 4) * weights_.columns * depth_ / 32 / std::max<int64_t>(blocks_.size(), 1);
    pool.parallel_for(blocks_.size(), cost, [&](WorkRange range) {
        BlockStripProduct own = product;
        own.panel = panels + range.thread * panel_size;
        for (int64_t index = range.begin; index < range.end; ++index) {
            const OutputBlocks::Block block = blocks_[index];
            multiply(own, block);
            for (int64_t row = block.first_row; row < block.first_row + block.rows; ++row) {
                epilogue.activate_and_gate(output, row * weights_.columns + block.first_column,
                                           block.end_column - block.first_column);
            }
        }
    });
}

void PackedBlockMatMul::multiply(BlockStripProduct product, const OutputBlocks::Block& block) const {
    const BlockKernels& kernels = block_kernels();
    product.rows = block.rows;
    product.first_strip = block.first_column / kernels.lanes;
    product.end_strip = ceil_divide(block.end_column, kernels.lanes);
    product.output += block.first_row * weights_.columns;
    product.residual = product.residual != nullptr ? product.residual + block.first_row * weights_.columns : nullptr;
    if (quantizes_) {
        product.codes += block.first_row * weights_.depth();
        product.summaries += block.first_row * chunks();
        kernels.multiply_codes(weights_, product);
    } else {
        product.numbers += block.first_row * weights_.depth();
        kernels.multiply_numbers(weights_, product);
    }
}

}  // namespace sardonyx::cpu
