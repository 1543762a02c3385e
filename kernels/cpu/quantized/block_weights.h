#pragma once

#include "kernels/common/block_format.h"
#include "kernels/cpu/formats/number_streams.h"

namespace sardonyx::cpu {

/// Decodes the weights of a `BlockFormat`.
class BlockWeights {
public:
    struct Memory {
        const std::uint8_t* codes;
        const void* scales;
        const void* zero_points;     ///< If null, the middle code stands for zero.
        const std::int32_t* groups;  ///< If not null, which block's scale each step along the depth takes.
    };

    explicit BlockWeights(const BlockFormat& format);

    [[nodiscard]] const BlockFormat& format() const { return format_; }

    /// What each of the 16 codes stands for, or null for the linear codebook.
    [[nodiscard]] const float* table() const;

    // For some blocks of a column. With a table, the depth must be whole blocks.
    void read_scales(const Memory& memory, int64_t column, int64_t first, int64_t count, float* numbers) const {
        scales_.read(memory.scales, column * blocks_ + first, count, numbers);
    }
    void read_zero_points(const Memory& memory, int64_t column, int64_t first, int64_t count, float* numbers) const;

    /// Throws if a group is out of range.
    void check(const Memory& memory) const;

    /// Up to `kMaxDecodedCodes` weights of a column, from a multiple of that. `weights` must have room for that many.
    void decode(const Memory& memory, int64_t column, int64_t first, int64_t count, float* weights) const;

private:
    void decode_linear(const Memory& memory, int64_t column, int64_t first, int64_t count, float* weights) const;
    void decode_grouped(const Memory& memory, int64_t column, int64_t first, int64_t count, float* weights) const;
    void decode_from_table(const Memory& memory, int64_t first, int64_t count, float* weights) const;

    BlockFormat format_;
    int64_t blocks_;  // In one column.
    int64_t zero_point_stride_;
    NumberReader codes_;
    NumberReader scales_;
    NumberReader zero_points_;
};

}  // namespace sardonyx::cpu
