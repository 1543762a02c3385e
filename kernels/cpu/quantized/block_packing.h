#pragma once

#include "kernels/cpu/quantized/block_weights.h"
#include "kernels/cpu/quantized/simd/block_kernels.h"

namespace sardonyx::cpu {

/// Lays weights in blocks out as `BlockStrips`, without changing any of them. Scales that came from 16-bit weights,
/// as most do, take 16 bits, and zero points that all have their default take nothing. 2-bit codes take 4.
class BlockPacking {
public:
    /// Zero points must be codes, a table's blocks must not cross columns, and there must be no groups.
    BlockPacking(const BlockWeights& weights, const BlockWeights::Memory& memory, ThreadPool& pool);

    /// In bytes.
    [[nodiscard]] int64_t size() const;

    /// Into zeroed memory.
    void pack(std::byte* packed, ThreadPool& pool) const;

    [[nodiscard]] BlockStrips strips_in(const std::byte* packed) const;

private:
    [[nodiscard]] int64_t strip_count() const;
    [[nodiscard]] std::uint32_t packed_word(const std::uint8_t* codes) const;
    void survey(ThreadPool& pool);
    void pack_column(int64_t column, std::byte* packed) const;

    BlockWeights weights_;
    BlockWeights::Memory memory_;
    BlockStrips layout_{};
    bool has_zero_points_ = false;
};

}  // namespace sardonyx::cpu
