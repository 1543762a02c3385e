#include "kernels/cpu/quantized/packed_block_matmul.h"

#include <algorithm>
#include <cstring>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kPanelDepth = 256;
constexpr int64_t kPanelFloats = kPanelDepth * kMaxPanelWidth;

/// One row's blocks are cut no smaller than this, so that the streams of weights are long.
constexpr int64_t kLeastStreamedBytes = int64_t{1} << 18;

int64_t strip_count(int64_t columns) {
    return ceil_divide(columns, integer_kernels().lanes);
}

/// Eight 4-bit codes in order become two quads, in the low and in the high halves of the bytes.
std::uint32_t as_quads(std::uint32_t codes) {
    const auto spread = [](std::uint32_t four) {
        four = (four | four << 8) & 0x00FF00FF;
        return (four | four << 4) & 0x0F0F0F0F;
    };
    return spread(codes & 0xFFFF) | spread(codes >> 16) << 4;
}

void pack_column(const BlockWeights& weights, const BlockWeights::Memory& memory, const BlockStrips& layout,
                 int64_t column, std::byte* packed) {
    const int64_t lanes = integer_kernels().lanes;
    const int64_t words = layout.block_size * layout.bits / 32;
    const std::uint8_t* codes = memory.codes + column * layout.blocks * words * kQuad;
    std::byte* lane = packed + column / lanes * layout.strip_size + column % lanes * kQuad;
    std::byte* const zero_points = packed + strip_count(layout.columns) * layout.strip_size;
    for (int64_t block = 0; block < layout.blocks; ++block) {
        const float scale = weights.scale(memory, column, block);
        std::memcpy(lane, &scale, sizeof(scale));
        lane += lanes * kQuad;
        for (int64_t word = 0; word < words; ++word, codes += kQuad, lane += lanes * kQuad) {
            std::uint32_t bits = 0;
            std::memcpy(&bits, codes, sizeof(bits));
            bits = layout.bits == 4 ? as_quads(bits) : bits;
            std::memcpy(lane, &bits, sizeof(bits));
        }
        if (memory.zero_points != nullptr) {
            zero_points[(column / lanes * layout.blocks + block) * lanes + column % lanes] =
                static_cast<std::byte>(weights.zero_point(memory, column, block));
        }
    }
}

}  // namespace

BlockStrips PackedBlockMatMul::strips_in(const BlockFormat& format, bool has_zero_points, const std::byte* packed) {
    const int64_t blocks = ceil_divide(format.depth, format.block_size);
    const int64_t strip_size = blocks * (1 + format.block_size * format.bits / 32) * integer_kernels().lanes * kQuad;
    const std::byte* zero_points = has_zero_points ? packed + strip_count(format.columns) * strip_size : nullptr;
    return {.bits = format.bits,
            .block_size = format.block_size,
            .blocks = blocks,
            .columns = format.columns,
            .strip_size = strip_size,
            .strips = packed,
            .zero_points = reinterpret_cast<const std::uint8_t*>(zero_points)};
}

int64_t PackedBlockMatMul::packed_size(const BlockFormat& format, bool has_zero_points) {
    const BlockStrips layout = strips_in(format, false, nullptr);
    const int64_t zero_points = has_zero_points ? layout.blocks * integer_kernels().lanes : 0;
    return checked_multiply(strip_count(format.columns), layout.strip_size + zero_points);
}

void PackedBlockMatMul::pack(const BlockWeights& weights, const BlockWeights::Memory& memory, std::byte* packed,
                             ThreadPool& pool) {
    const BlockStrips layout = strips_in(weights.format(), false, nullptr);
    const int64_t lanes = integer_kernels().lanes;
    pool.parallel_for(strip_count(layout.columns), layout.strip_size, [&](WorkRange strips) {
        for (int64_t column = strips.begin * lanes; column < std::min(strips.end * lanes, layout.columns); ++column) {
            pack_column(weights, memory, layout, column, packed);
        }
    });
}

PackedBlockMatMul::PackedBlockMatMul(int64_t rows, int64_t depth, const BlockStrips& weights, bool may_quantize,
                                     int threads)
    : rows_(rows),
      depth_(depth),
      weights_(weights),
      method_(rows == 1 ? Method::kOneRow : Method::kPanels),
      threads_(threads) {
    if (may_quantize && weights.bits == 4) {
        method_ = Method::kCodes;
    }
    const int64_t panel_width = vector_kernels().panel_width;
    OutputBlocks::Sizes sizes{.rows = rows,
                              .depth = depth,
                              .columns = weights.columns,
                              .count = 1,
                              .tile_rows = method_ == Method::kCodes ? 4 : kTileRows,
                              .panel_width = panel_width,
                              .row_size = method_ == Method::kCodes ? 2 * depth : kPanelDepth * 4};
    if (rows == 1) {
        const int64_t strips = strip_count(weights.columns);
        const int64_t parts =
            round_up(std::max<int64_t>(strips * weights.strip_size / kLeastStreamedBytes, 1), threads);
        sizes.panel_width = round_up(ceil_divide(weights.columns, parts), 4 * integer_kernels().lanes);
    }
    blocks_ = OutputBlocks(sizes, threads);
}

size_t PackedBlockMatMul::scratch_size() const {
    switch (method_) {
        case Method::kCodes:
            return checked_multiply(rows_, padded_depth() + chunks() * int64_t{sizeof(ChunkSummary)});
        case Method::kOneRow:
            return padded_depth() * sizeof(float);
        default:
            return threads_ * kPanelFloats * sizeof(float);
    }
}

void PackedBlockMatMul::quantize_rows(const float* left, std::int8_t* codes, ChunkSummary* summaries,
                                      ThreadPool& pool) const {
    const IntegerKernels& kernels = integer_kernels();
    const int64_t length = chunk_length();
    const int64_t whole = depth_ / length * length;
    pool.parallel_for(rows_, 2 * depth_, [&](WorkRange rows) {
        for (int64_t row = rows.begin; row < rows.end; ++row) {
            const float* const numbers = left + row * depth_;
            std::int8_t* const own_codes = codes + row * padded_depth();
            ChunkSummary* const own_summaries = summaries + row * chunks();
            kernels.quantize_chunks(numbers, whole, length, own_codes, own_summaries);
            for (int64_t first = whole; first < padded_depth(); first += length) {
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
    auto* const floats = reinterpret_cast<float*>(scratch);
    if (method_ == Method::kCodes) {
        auto* const codes = reinterpret_cast<std::int8_t*>(scratch);
        auto* const summaries = reinterpret_cast<ChunkSummary*>(scratch + rows_ * padded_depth());
        quantize_rows(left, codes, summaries, pool);
        product.numbers = nullptr;
        product.codes = codes;
        product.summaries = summaries;
    } else if (method_ == Method::kOneRow && depth_ != padded_depth()) {
        std::fill(std::copy_n(left, depth_, floats), floats + padded_depth(), 0.0F);
        product.numbers = floats;
    }
    // About 32 multiply-adds a cycle. Unpacking the weights counts as 4 more rows.
    const int64_t cost = (rows_ + 4) * weights_.columns * depth_ / 32 / std::max<int64_t>(blocks_.size(), 1);
    pool.parallel_for(blocks_.size(), cost, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            const OutputBlocks::Block block = blocks_[index];
            if (method_ == Method::kPanels) {
                multiply_panels(product, block, floats + range.thread * kPanelFloats);
            } else {
                multiply_strips(product, block);
            }
            for (int64_t row = block.first_row; row < block.first_row + block.rows; ++row) {
                epilogue.activate_and_gate(output, row * weights_.columns + block.first_column,
                                           block.end_column - block.first_column);
            }
        }
    });
}

void PackedBlockMatMul::multiply_strips(BlockStripProduct product, const OutputBlocks::Block& block) const {
    product.rows = block.rows;
    product.first_strip = strip_count(block.first_column);
    product.end_strip = strip_count(block.end_column);
    product.output += block.first_row * weights_.columns;
    product.residual = product.residual != nullptr ? product.residual + block.first_row * weights_.columns : nullptr;
    if (method_ == Method::kCodes) {
        product.codes += block.first_row * padded_depth();
        product.summaries += block.first_row * chunks();
    }
    integer_kernels().multiply_blocks(weights_, product);
}

void PackedBlockMatMul::multiply_panels(const BlockStripProduct& product, const OutputBlocks::Block& block,
                                        float* panel) const {
    const VectorKernels& kernels = vector_kernels();
    std::array<int64_t, OutputBlocks::kMaxRows> row_offsets;
    for (int64_t row = 0; row < block.rows; ++row) {
        row_offsets[row] = (block.first_row + row) * depth_;
    }
    for (int64_t first = 0; first < depth_; first += kPanelDepth) {
        const DepthRun steps{first, std::min(kPanelDepth, depth_ - first)};
        const float* const addend = first == 0 ? product.residual : product.output;
        for (int64_t column = block.first_column; column < block.end_column; column += kernels.panel_width) {
            const int64_t columns = std::min(kernels.panel_width, block.end_column - column);
            const int64_t width = round_up(columns, kernels.lanes);
            for (int64_t lane = 0; lane < width; lane += kernels.lanes) {
                integer_kernels().decode_strip(weights_, (column + lane) / kernels.lanes, first,
                                               first + round_up(steps.length, 16), panel + lane, width);
            }
            const int64_t offset = block.first_row * weights_.columns + column;
            kernels.multiply_panel({.left = product.numbers,
                                    .row_offsets = {row_offsets.data(), static_cast<size_t>(block.rows)},
                                    .runs = {&steps, 1},
                                    .panel = panel,
                                    .columns = columns,
                                    .bias = first == 0 && product.bias != nullptr ? product.bias + column : nullptr,
                                    .addend = addend != nullptr ? addend + offset : nullptr,
                                    .addend_stride = weights_.columns,
                                    .output = product.output + offset,
                                    .output_stride = weights_.columns});
        }
    }
}

}  // namespace sardonyx::cpu
