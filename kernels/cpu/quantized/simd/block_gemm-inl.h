// Products with packed weights that are quantised in blocks.

#if defined(SARDONYX_BLOCK_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_BLOCK_GEMM_INL_H
#undef SARDONYX_BLOCK_GEMM_INL_H
#else
#define SARDONYX_BLOCK_GEMM_INL_H
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "core/rounding.h"
#include "kernels/cpu/quantized/simd/integer_kernels.h"
#include "kernels/cpu/quantized/simd/quads-inl.h"
#include "kernels/cpu/quantized/simd/requantize-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

/// One row is bound by memory, which serves several distant streams faster than one.
constexpr int64_t kStreams = 4;
constexpr int64_t kFetchDistance = 1024;

constexpr int64_t kBlockTileRows = 4;
constexpr int64_t kBlockTileStrips = HWY_TARGET <= HWY_AVX3 ? 4 : 2;

inline void quantize_chunks(const float* numbers, int64_t count, int64_t length, std::int8_t* codes,
                            ChunkSummary* summaries) {
    for (int64_t first = 0; first < count; first += length, ++summaries) {
        // As integers, the magnitudes keep their order, and NaN is the largest.
        IntegerVector magnitudes = splat_integer(0);
        for (int64_t index = first; index < first + length; index += kLanes) {
            magnitudes = hn::Max(magnitudes, hn::BitCast(Int32s(), hn::Abs(load(numbers + index))));
        }
        const auto largest = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(Int32s(), magnitudes)));
        const float scale = std::isfinite(largest) ? largest / 127 : std::numeric_limits<float>::quiet_NaN();
        if (!std::isnormal(scale)) {
            std::fill_n(codes + first, length, 0);
            *summaries = {scale, {}};
            continue;
        }
        const Vector inverse = splat(1 / scale);
        IntegerVector total = splat_integer(0);
        for (int64_t index = first; index < first + length; index += kLanes) {
            const IntegerVector rounded =
                rounded_in_low_bits(load(numbers + index) * inverse) - rounded_in_low_bits(splat(0));
            store_lane_bytes(low_bytes(rounded), reinterpret_cast<std::uint8_t*>(codes + index), kLanes);
            total -= rounded;
        }
        *summaries = {scale, hn::GetLane(hn::SumOfLanes(Int32s(), total))};
    }
}

/// The zero points of one block, one to a lane.
HWY_INLINE IntegerVector block_zero_points(const BlockStrips& weights, int64_t strip, int64_t block) {
    if (weights.zero_points == nullptr) {
        return splat_integer(1 << (weights.bits - 1));
    }
    return hn::PromoteTo(Int32s(),
                         hn::LoadU(LaneBytes(), weights.zero_points + (strip * weights.blocks + block) * kLanes));
}

/// One step of a vector of codes, less the zero points.
template <int kBits>
HWY_INLINE Vector centered_step(IntegerVector codes, int step, IntegerVector zero_points) {
    const int bit = step % kQuad * 8 + step / kQuad * kBits;
    return hn::ConvertTo(Floats(), (hn::ShiftRightSame(codes, bit) & splat_integer((1 << kBits) - 1)) - zero_points);
}

template <int kBits>
HWY_INLINE void decode_steps(const BlockStrips weights, int64_t strip, int64_t first, int64_t end, float* rows,
                             int64_t stride) {
    constexpr int kSteps = 32 / kBits;
    for (int64_t position = first, block = first / weights.block_size; position < end; ++block) {
        const std::byte* const scales =
            weights.strips + strip * weights.strip_size + block * (1 + weights.block_size / kSteps) * kVectorBytes;
        const Vector scale = load(reinterpret_cast<const float*>(scales));
        const IntegerVector zero_points = block_zero_points(weights, strip, block);
        const std::byte* source = scales + (1 + (position - block * weights.block_size) / kSteps) * kVectorBytes;
        for (const int64_t stop = std::min(end, (block + 1) * weights.block_size); position < stop;
             position += kSteps) {
            const IntegerVector codes = load_integers(source);
            source += kVectorBytes;
            HWY_UNROLL(8)
            for (int step = 0; step < kSteps; ++step) {
                store(centered_step<kBits>(codes, step, zero_points) * scale, rows);
                rows += stride;
            }
        }
    }
}

inline void decode_strip(const BlockStrips& weights, int64_t strip, int64_t first, int64_t end, float* rows,
                         int64_t stride) {
    if (weights.bits == 4) {
        decode_steps<4>(weights, strip, first, end, rows, stride);
    } else {
        decode_steps<8>(weights, strip, first, end, rows, stride);
    }
}

/// The sums of some rows by some evenly spaced strips. Strips beyond the end repeat the last, and are not stored.
template <int64_t kRows, int64_t kStrips>
class BlockTile {
public:
    HWY_INLINE BlockTile(const BlockStrips& weights, const BlockStripProduct& product, int64_t first_row,
                         int64_t first_strip, int64_t spacing)
        : weights_(weights), product_(product), first_row_(first_row), first_strip_(first_strip), spacing_(spacing) {
        HWY_UNROLL(4)
        for (int64_t strip = 0; strip < kStrips; ++strip) {
            starts_[strip] = weights.strips + strip_index(strip) * weights.strip_size;
        }
        HWY_UNROLL(16)
        for (Vector& total : totals_) {
            total = splat(0);
        }
    }

    /// For one row of floats.
    template <int kBits>
    HWY_INLINE void add_numbers() {
        constexpr int kSteps = 32 / kBits;
        const float* numbers = product_.numbers;
        for (int64_t block = 0, offset = 0; block < weights_.blocks; ++block) {
            const int64_t scales = std::exchange(offset, offset + kVectorBytes);
            std::array<Vector, kStrips> sums;
            std::array<IntegerVector, kStrips> zero_points;
            HWY_UNROLL(4)
            for (int64_t strip = 0; strip < kStrips; ++strip) {
                sums[strip] = splat(0);
                zero_points[strip] = block_zero_points(weights_, strip_index(strip), block);
                __builtin_prefetch(starts_[strip] + scales + kFetchDistance);
            }
            for (int64_t left = weights_.block_size; left > 0;
                 left -= kSteps, numbers += kSteps, offset += kVectorBytes) {
                HWY_UNROLL(4)
                for (int64_t strip = 0; strip < kStrips; ++strip) {
                    const IntegerVector codes = load_integers(starts_[strip] + offset);
                    __builtin_prefetch(starts_[strip] + offset + kFetchDistance);
                    HWY_UNROLL(8)
                    for (int step = 0; step < kSteps; ++step) {
                        sums[strip] = hn::MulAdd(centered_step<kBits>(codes, step, zero_points[strip]),
                                                 splat(numbers[step]), sums[strip]);
                        pin(sums[strip]);
                    }
                }
            }
            HWY_UNROLL(4)
            for (int64_t strip = 0; strip < kStrips; ++strip) {
                totals_[strip] = hn::MulAdd(sums[strip], scale_at(strip, scales), totals_[strip]);
            }
        }
    }

    /// For 4-bit weights, and rows of codes in chunks of `kLength`.
    template <QuadProduct kMethod, int64_t kLength, bool kMayHaveZeroPoints>
    HWY_INLINE void add_codes() {
        constexpr int64_t kChunkBytes = kLength / (2 * kQuad) * kVectorBytes;
        const int64_t chunks_per_block = weights_.block_size / kLength;
        const int64_t chunks = weights_.blocks * chunks_per_block;
        const std::int8_t* codes = product_.codes + first_row_ * chunks * kLength;
        const ChunkSummary* summaries = product_.summaries + first_row_ * chunks;
        for (int64_t block = 0, offset = 0; block < weights_.blocks; ++block) {
            const int64_t scales = std::exchange(offset, offset + kVectorBytes);
            for (int64_t chunk = 0; chunk < chunks_per_block; ++chunk) {
                std::array<NibbleSum<kMethod>, kRows * kStrips> sums;
                HWY_UNROLL(4)
                for (int64_t strip = 0; strip < kStrips; ++strip) {
                    const IntegerVector zero_points =
                        kMayHaveZeroPoints ? block_zero_points(weights_, strip_index(strip), block) : splat_integer(8);
                    HWY_UNROLL(4)
                    for (int64_t row = 0; row < kRows; ++row) {
                        sums[row * kStrips + strip].start(
                            sum_of_half_products(zero_points, splat_integer(summaries[row * chunks].negated_sum)));
                    }
                }
                sum_chunk<kLength>(codes, chunks * kLength, offset, sums);
                HWY_UNROLL(4)
                for (int64_t strip = 0; strip < kStrips; ++strip) {
                    HWY_UNROLL(4)
                    for (int64_t row = 0; row < kRows; ++row) {
                        const ChunkSummary& summary = summaries[row * chunks];
                        const IntegerVector sum = sums[row * kStrips + strip].total();
                        Vector& total = totals_[row * kStrips + strip];
                        total = hn::MulAdd(hn::ConvertTo(Floats(), sum), scale_at(strip, scales) * splat(summary.scale),
                                           total);
                    }
                }
                codes += kLength;
                offset += kChunkBytes;
                ++summaries;
            }
        }
    }

    HWY_INLINE void finish() const {
        HWY_UNROLL(4)
        for (int64_t strip = 0; strip < kStrips; ++strip) {
            if (first_strip_ + strip * spacing_ >= product_.end_strip) {
                break;
            }
            const int64_t column = strip_index(strip) * kLanes;
            const int64_t lanes = weights_.columns - column;
            const Vector bias = product_.bias != nullptr ? load_first(product_.bias + column, lanes) : splat(0);
            HWY_UNROLL(4)
            for (int64_t row = 0; row < kRows; ++row) {
                const int64_t offset = (first_row_ + row) * weights_.columns + column;
                Vector result = totals_[row * kStrips + strip] + bias;
                if (product_.residual != nullptr) {
                    result += load_first(product_.residual + offset, lanes);
                }
                store_first(result, product_.output + offset, lanes);
            }
        }
    }

private:
    [[nodiscard]] HWY_INLINE int64_t strip_index(int64_t strip) const {
        return std::min(first_strip_ + strip * spacing_, product_.end_strip - 1);
    }

    [[nodiscard]] HWY_INLINE Vector scale_at(int64_t strip, int64_t offset) const {
        return load(reinterpret_cast<const float*>(starts_[strip] + offset));
    }

    template <int64_t kLength, typename Sums>
    HWY_INLINE void sum_chunk(const std::int8_t* codes, int64_t row_stride, int64_t offset, Sums& sums) const {
        HWY_UNROLL(4)
        for (int64_t position = 0; position < kLength; position += 2 * kQuad, offset += kVectorBytes) {
            HWY_UNROLL(2)
            for (int half = 0; half < 2; ++half) {
                std::array<IntegerVector, kStrips> nibbles;
                HWY_UNROLL(4)
                for (int64_t strip = 0; strip < kStrips; ++strip) {
                    const IntegerVector both = load_integers(starts_[strip] + offset);
                    nibbles[strip] = (half == 0 ? both : hn::ShiftRight<4>(both)) & splat_integer(0x0F0F0F0F);
                    if (kRows == 1 && half == 0) {
                        __builtin_prefetch(starts_[strip] + offset + kFetchDistance);
                    }
                }
                HWY_UNROLL(4)
                for (int64_t row = 0; row < kRows; ++row) {
                    const IntegerVector quad = splat_quad(codes + row * row_stride + position + half * kQuad);
                    HWY_UNROLL(4)
                    for (int64_t strip = 0; strip < kStrips; ++strip) {
                        sums[row * kStrips + strip].add(nibbles[strip], quad);
                    }
                }
            }
        }
    }

    const BlockStrips& weights_;
    const BlockStripProduct& product_;
    int64_t first_row_;
    int64_t first_strip_;
    int64_t spacing_;
    std::array<const std::byte*, kStrips> starts_;
    std::array<Vector, kRows * kStrips> totals_;
};

template <QuadProduct kMethod, int64_t kRows, int64_t kStrips>
HWY_NOINLINE void multiply_code_tile(const BlockStrips& weights, const BlockStripProduct& product, int64_t first_row,
                                     int64_t first_strip, int64_t spacing) {
    BlockTile<kRows, kStrips> tile(weights, product, first_row, first_strip, spacing);
    if (weights.block_size < kMaxChunkLength) {
        tile.template add_codes<kMethod, kMaxChunkLength / 2, true>();
    } else if (weights.zero_points != nullptr) {
        tile.template add_codes<kMethod, kMaxChunkLength, true>();
    } else {
        tile.template add_codes<kMethod, kMaxChunkLength, false>();
    }
    tile.finish();
}

HWY_NOINLINE inline void multiply_number_tile(const BlockStrips& weights, const BlockStripProduct& product,
                                              int64_t first_strip, int64_t spacing) {
    BlockTile<1, kStreams> tile(weights, product, 0, first_strip, spacing);
    if (weights.bits == 4) {
        tile.add_numbers<4>();
    } else {
        tile.add_numbers<8>();
    }
    tile.finish();
}

template <QuadProduct kMethod>
void multiply_blocks(const BlockStrips& weights, const BlockStripProduct& product) {
    if (product.rows == 1) {
        const int64_t spacing = ceil_divide(product.end_strip - product.first_strip, kStreams);
        for (int64_t strip = product.first_strip; strip < product.first_strip + spacing; ++strip) {
            if (product.numbers != nullptr) {
                multiply_number_tile(weights, product, strip, spacing);
            } else {
                multiply_code_tile<kMethod, 1, kStreams>(weights, product, 0, strip, spacing);
            }
        }
        return;
    }
    static constexpr std::array kTiles{multiply_code_tile<kMethod, 1, kBlockTileStrips>,
                                       multiply_code_tile<kMethod, 2, kBlockTileStrips>,
                                       multiply_code_tile<kMethod, 3, kBlockTileStrips>,
                                       multiply_code_tile<kMethod, kBlockTileRows, kBlockTileStrips>};
    for (int64_t strip = product.first_strip; strip < product.end_strip; strip += kBlockTileStrips) {
        for (int64_t row = 0; row < product.rows; row += kBlockTileRows) {
            kTiles[std::min(kBlockTileRows, product.rows - row) - 1](weights, product, row, strip, 1);
        }
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
