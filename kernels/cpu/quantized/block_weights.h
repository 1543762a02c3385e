#pragma once

#include "kernels/cpu/formats/number_streams.h"

namespace sardonyx::cpu {

/// The right operand of a product, quantised in blocks along the depth and stored one column after another.
class BlockWeights {
public:
    enum class Codebook : std::uint8_t {
        /// A weight is `(code - zero point) * scale`. Each column is padded to whole blocks, and a byte's first code
        /// is in its low bits.
        kLinear,

        /// The two 4-bit formats of bitsandbytes. A weight is `table[code] * scale`. Blocks run on from one column
        /// into the next, and a byte's first code is in its high bits.
        kFloat4,
        kNormalFloat4,
    };

    struct Format {
        int64_t depth;
        int64_t columns;
        int64_t bits;
        int64_t block_size;  ///< A power of two, from 16.
        Codebook codebook;
        ElementType scale_type;

        /// With uint8 they are packed like the codes, and each column's begin a byte.
        ElementType zero_point_type;
    };

    struct Memory {
        const std::uint8_t* codes;
        const void* scales;
        const void* zero_points;     ///< If null, the middle code stands for zero.
        const std::int32_t* groups;  ///< If not null, which block's scale each step along the depth takes.
    };

    explicit BlockWeights(const Format& format);

    [[nodiscard]] const Format& format() const { return format_; }

    /// For the linear codebook.
    [[nodiscard]] float scale(const Memory& memory, int64_t column, int64_t block) const {
        return scales_.at(memory.scales, column * blocks_ + block);
    }
    [[nodiscard]] float zero_point(const Memory& memory, int64_t column, int64_t block) const;

    /// Throws if a group is out of range.
    void check(const Memory& memory) const;

    /// Up to `kMaxDecodedCodes` weights of a column, from a multiple of that. `weights` must have room for that many.
    void decode(const Memory& memory, int64_t column, int64_t first, int64_t count, float* weights) const;

private:
    void read_zero_points(const Memory& memory, int64_t column, int64_t first, int64_t count, float* numbers) const;
    void decode_linear(const Memory& memory, int64_t column, int64_t first, int64_t count, float* weights) const;
    void decode_grouped(const Memory& memory, int64_t column, int64_t first, int64_t count, float* weights) const;
    void decode_from_table(const Memory& memory, int64_t first, int64_t count, float* weights) const;

    Format format_;
    int64_t blocks_;  // In one column.
    int64_t zero_point_stride_;
    NumberReader codes_;
    NumberReader scales_;
    NumberReader zero_points_;
};

}  // namespace sardonyx::cpu
