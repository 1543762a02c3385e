#pragma once

#include <cstddef>
#include <cstdint>

// The innermost loops on packed weights that are quantised in blocks, compiled once for each instruction set.
//
// A row meets the weights a *chunk* of the depth at a time. Each chunk's products are summed, scaled and added to the
// total, in the same order for any number of rows. So a row's result does not depend on the other rows.

namespace sardonyx::cpu {

/// A chunk is a block or, if that is longer, this many steps. Its products of 4-bit codes fit 16-bit sums.
inline constexpr std::int64_t kMaxChunkLength = 32;

/// A *short scale* is a sign, 5 bits of exponent and 10 of mantissa. These are its bits, where a float32 has them.
inline constexpr std::uint32_t kShortScaleBits = 0x8FFFE000;

/// Weights of 4 or 8 bits. A strip has one column in each 32-bit lane. For each block it has a vector of scales and
/// then vectors of unsigned codes. With 4 bits, the low halves of a lane's bytes hold four steps and the high halves
/// the next.
struct BlockStrips {
    std::int64_t bits;
    std::int64_t block_size;
    std::int64_t blocks;
    std::int64_t columns;
    std::int64_t strip_size;  ///< In bytes.

    /// Zero if the scales are float32. Otherwise they are short, and stand for their product with this. An even block
    /// then has its own in the high halves of the lanes and the next block's in the low ones, and an odd block has
    /// none.
    float scale_unit;

    const float* table;  ///< What each of the 16 codes stands for, or null if they are evenly spaced.
    const std::byte* strips;
    const std::uint8_t* zero_points;  ///< A byte for each lane, by strip and then by block. Null for the middle code.

    [[nodiscard]] std::int64_t depth() const { return blocks * block_size; }
    [[nodiscard]] std::int64_t chunk_length() const {
        return block_size < kMaxChunkLength ? block_size : kMaxChunkLength;
    }
};

/// What goes with a chunk of activations that is quantised to int8.
struct ChunkSummary {
    float scale;
    std::int32_t negated_sum;  ///< Of the codes.
};

/// `output = rows x weights + bias + residual` for some strips. Rows are padded to whole blocks, and the other pointers
/// are those of the first row and of column zero.
struct BlockStripProduct {
    const float* numbers;  ///< Either these, or codes with their summaries.
    const std::int8_t* codes;
    const ChunkSummary* summaries;
    std::int64_t rows;
    std::int64_t first_strip;
    std::int64_t end_strip;
    const float* bias;
    const float* residual;
    float* output;
    float* panel;  ///< Room for `BlockKernels::panel_size` floats, if there are numbers.
};

struct BlockKernels {
    std::int64_t lanes;
    std::int64_t tile_strips;
    std::int64_t code_tile_rows;
    std::int64_t number_tile_rows;
    std::int64_t panel_size;

    /// `count` is a multiple of the chunks' length.
    void (*quantize_chunks)(const float* numbers, std::int64_t count, std::int64_t length, std::int8_t* codes,
                            ChunkSummary*);
    void (*multiply_codes)(const BlockStrips&, const BlockStripProduct&);
    void (*multiply_numbers)(const BlockStrips&, const BlockStripProduct&);
};

/// Those for the active instruction set.
const BlockKernels& block_kernels();

}  // namespace sardonyx::cpu
