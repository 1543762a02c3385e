#include "kernels/cpu/quantized/block_packing.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <mutex>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kWordSize = sizeof(std::uint32_t);
constexpr int kMantissaBits = 23;

/// As a float32 stores it, with its bias.
constexpr int kHighestShortExponent = 31;

/// Moves the middle of the 2-bit codes to that of the 4-bit ones.
constexpr std::uint32_t kTwoBitOffset = 6;

/// Eight 4-bit codes in order become two quads, in the low and in the high halves of the bytes.
std::uint32_t as_quads(std::uint32_t codes) {
    const auto spread = [](std::uint32_t four) {
        four = (four | four << 8) & 0x00FF00FF;
        return (four | four << 4) & 0x0F0F0F0F;
    };
    return spread(codes & 0xFFFF) | spread(codes >> 16) << 4;
}

/// What decides whether some scales can be short.
struct ScaleSurvey {
    std::uint32_t all_bits = 0;
    int lowest_exponent = 255;
    int highest_exponent = 0;

    void add(float scale) {
        const auto bits = std::bit_cast<std::uint32_t>(scale);
        const auto exponent = static_cast<int>(bits >> kMantissaBits & 0xFF);
        add({bits, scale != 0 ? exponent : 255, exponent});
    }

    void add(const ScaleSurvey& other) {
        all_bits |= other.all_bits;
        lowest_exponent = std::min(lowest_exponent, other.lowest_exponent);
        highest_exponent = std::max(highest_exponent, other.highest_exponent);
    }

    /// Zero unless every scale is exactly a short one times some power of two.
    [[nodiscard]] float unit() const {
        constexpr std::uint32_t kLowMantissa = ((1U << kMantissaBits) - 1) & ~kShortScaleBits;
        const int shift = highest_exponent - kHighestShortExponent;
        const bool fits = (all_bits & kLowMantissa) == 0 && shift >= 0 && shift < 128 && lowest_exponent > shift;
        return fits ? std::ldexp(1.0F, shift) : 0;
    }
};

std::uint16_t short_scale(float scale, float unit) {
    const auto bits = std::bit_cast<std::uint32_t>(scale / unit);
    return static_cast<std::uint16_t>((bits >> 16 & 0x8000) | (bits >> 13 & 0x7FFF));
}

/// Calls `visit(block, scale, zero_point)` for each block of a column.
template <typename Visit>
void for_each_block(const BlockWeights& weights, const BlockWeights::Memory& memory, int64_t column, int64_t blocks,
                    const Visit& visit) {
    constexpr int64_t kAtOnce = 256;
    std::array<float, kAtOnce> scales;
    std::array<float, kAtOnce> zero_points;
    for (int64_t first = 0; first < blocks; first += kAtOnce) {
        const int64_t count = std::min(kAtOnce, blocks - first);
        weights.read_scales(memory, column, first, count, scales.data());
        weights.read_zero_points(memory, column, first, count, zero_points.data());
        for (int64_t index = 0; index < count; ++index) {
            visit(first + index, scales[index], static_cast<std::uint32_t>(zero_points[index]));
        }
    }
}

}  // namespace

BlockPacking::BlockPacking(const BlockWeights& weights, const BlockWeights::Memory& memory, ThreadPool& pool)
    : weights_(weights), memory_(memory) {
    const BlockFormat& format = weights.format();
    layout_ = {.bits = std::max<int64_t>(format.bits, 4),
               .block_size = format.block_size,
               .blocks = ceil_divide(format.depth, format.block_size),
               .columns = format.columns,
               .table = weights.table()};
    survey(pool);
    const int64_t scale_vectors = layout_.scale_unit != 0 ? ceil_divide(layout_.blocks, 2) : layout_.blocks;
    layout_.strip_size = (scale_vectors + layout_.depth() * layout_.bits / 32) * block_kernels().lanes * kWordSize;
}

void BlockPacking::survey(ThreadPool& pool) {
    const std::uint32_t middle = 1U << (weights_.format().bits - 1);
    ScaleSurvey scales;
    std::mutex mutex;
    pool.parallel_for(layout_.columns, 4 * layout_.blocks, [&](WorkRange columns) {
        ScaleSurvey own;
        bool differs = false;
        for (int64_t column = columns.begin; column < columns.end; ++column) {
            for_each_block(weights_, memory_, column, layout_.blocks,
                           [&](int64_t, float scale, std::uint32_t zero_point) {
                               own.add(scale);
                               differs |= zero_point != middle;
                           });
        }
        const std::scoped_lock lock(mutex);
        scales.add(own);
        has_zero_points_ |= differs;
    });
    layout_.scale_unit = scales.unit();
}

int64_t BlockPacking::strip_count() const {
    return ceil_divide(layout_.columns, block_kernels().lanes);
}

int64_t BlockPacking::size() const {
    const int64_t zero_points = has_zero_points_ ? layout_.blocks * block_kernels().lanes : 0;
    return checked_multiply(strip_count(), layout_.strip_size + zero_points);
}

BlockStrips BlockPacking::strips_in(const std::byte* packed) const {
    BlockStrips strips = layout_;
    strips.strips = packed;
    if (has_zero_points_) {
        strips.zero_points = reinterpret_cast<const std::uint8_t*>(packed) + strip_count() * layout_.strip_size;
    }
    return strips;
}

std::uint32_t BlockPacking::packed_word(const std::uint8_t* codes) const {
    std::uint32_t word = 0;
    if (weights_.format().bits == 2) {
        for (int index = 0; index < 8; ++index) {
            word |= ((codes[index / 4] >> (index % 4 * 2) & 3U) + kTwoBitOffset) << (4 * index);
        }
        return as_quads(word);
    }
    std::memcpy(&word, codes, sizeof(word));
    if (layout_.table != nullptr) {
        word = (word & 0x0F0F0F0F) << 4 | (word >> 4 & 0x0F0F0F0F);
    }
    return layout_.bits == 4 ? as_quads(word) : word;
}

void BlockPacking::pack_column(int64_t column, std::byte* packed) const {
    const int64_t lanes = block_kernels().lanes;
    const int64_t words = layout_.block_size * layout_.bits / 32;
    const int64_t stored_word_size = kWordSize * weights_.format().bits / layout_.bits;
    const std::uint8_t* codes = memory_.codes + column * layout_.blocks * words * stored_word_size;
    std::byte* lane = packed + column / lanes * layout_.strip_size + column % lanes * kWordSize;
    std::byte* scale_lane = nullptr;
    const int64_t first_zero_point =
        strip_count() * layout_.strip_size + column / lanes * layout_.blocks * lanes + column % lanes;
    for_each_block(
        weights_, memory_, column, layout_.blocks, [&](int64_t block, float scale, std::uint32_t zero_point) {
            if (layout_.scale_unit == 0 || block % 2 == 0) {
                scale_lane = lane;
                lane += lanes * kWordSize;
            }
            if (layout_.scale_unit == 0) {
                std::memcpy(scale_lane, &scale, sizeof(scale));
            } else {
                const std::uint16_t bits = short_scale(scale, layout_.scale_unit);
                std::memcpy(scale_lane + (block % 2 == 0 ? sizeof(bits) : 0), &bits, sizeof(bits));
            }
            for (int64_t index = 0; index < words; ++index, codes += stored_word_size, lane += lanes * kWordSize) {
                const std::uint32_t word = packed_word(codes);
                std::memcpy(lane, &word, sizeof(word));
            }
            if (has_zero_points_) {
                const std::uint32_t offset = weights_.format().bits == 2 ? kTwoBitOffset : 0;
                packed[first_zero_point + block * lanes] = static_cast<std::byte>(zero_point + offset);
            }
        });
}

void BlockPacking::pack(std::byte* packed, ThreadPool& pool) const {
    const int64_t lanes = block_kernels().lanes;
    pool.parallel_for(strip_count(), layout_.strip_size, [&](WorkRange strips) {
        for (int64_t column = strips.begin * lanes; column < std::min(strips.end * lanes, layout_.columns); ++column) {
            pack_column(column, packed);
        }
    });
}

}  // namespace sardonyx::cpu
