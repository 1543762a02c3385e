// Rows that are quantised to int8, times weights in blocks.

#if defined(SARDONYX_BLOCK_CODES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_BLOCK_CODES_INL_H
#undef SARDONYX_BLOCK_CODES_INL_H
#else
#define SARDONYX_BLOCK_CODES_INL_H
#endif

#include <array>
#include <limits>

#include "kernels/cpu/quantized/simd/block_tile-inl.h"
#include "kernels/cpu/simd/lane_folds-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

constexpr int64_t kCodeTileRows = 4;

/// Each chunk has a lane for its scale and its sum, so there are at most as many as lanes.
template <int64_t kLength>
HWY_INLINE void quantize_few_chunks(const float* numbers, int64_t chunks, std::int8_t* codes, ChunkSummary* summaries) {
    const auto fold_each_chunk = [chunks](const auto& term_at, const auto& fold) HWY_ATTR {
        std::array<IntegerVector, kLanes> folded;
        HWY_UNROLL(16)
        for (int64_t chunk = 0; chunk < kLanes; ++chunk) {
            folded[chunk] = chunk < chunks ? term_at(chunk * kLength) : splat_integer(0);
            for (int64_t step = kLanes; step < kLength && chunk < chunks; step += kLanes) {
                folded[chunk] = fold(folded[chunk], term_at(chunk * kLength + step));
            }
        }
        return fold_lanes_of_each(folded, fold)[0];
    };

    // As integers, the magnitudes keep their order, and NaN is the largest.
    const auto magnitudes_at = [&](int64_t index)
                                   HWY_ATTR { return hn::BitCast(Int32s(), hn::Abs(load(numbers + index))); };
    const auto larger = [](IntegerVector left, IntegerVector right) HWY_ATTR { return hn::Max(left, right); };
    const Vector largest = hn::BitCast(Floats(), fold_each_chunk(magnitudes_at, larger));
    const Vector scale = hn::IfThenElse(largest < splat(kInfinity), largest / splat(127), hn::NaN(Floats()));
    std::array<float, kLanes> scales;
    std::array<float, kLanes> inverses;
    store(scale, scales.data());
    store(hn::IfThenElseZero(scale >= splat(std::numeric_limits<float>::min()), splat(1) / scale), inverses.data());

    const auto write_codes_at = [&](int64_t index) HWY_ATTR {
        const Vector units = load(numbers + index) * splat(inverses[index / kLength]);
        const IntegerVector rounded = rounded_in_low_bits(units) - rounded_in_low_bits(splat(0));
        store_lane_bytes(low_bytes(rounded), reinterpret_cast<std::uint8_t*>(codes + index), kLanes);
        return rounded;
    };
    const auto sum = [](IntegerVector left, IntegerVector right) HWY_ATTR { return left + right; };
    std::array<std::int32_t, kLanes> negated_sums;
    hn::StoreU(splat_integer(0) - fold_each_chunk(write_codes_at, sum), Int32s(), negated_sums.data());
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
        summaries[chunk] = {scales[chunk], negated_sums[chunk]};
    }
}

/// A chunk with NaN or an infinity gets NaN as its scale, whatever its codes are.
inline void quantize_chunks(const float* numbers, int64_t count, int64_t length, std::int8_t* codes,
                            ChunkSummary* summaries) {
    const bool are_long = length == kMaxChunkLength;
    const int64_t total = are_long ? count / kMaxChunkLength : count / (kMaxChunkLength / 2);
    for (int64_t chunk = 0; chunk < total; chunk += kLanes) {
        const int64_t first = chunk * length;
        const int64_t chunks = std::min(kLanes, total - chunk);
        if (are_long) {
            quantize_few_chunks<kMaxChunkLength>(numbers + first, chunks, codes + first, summaries + chunk);
        } else {
            quantize_few_chunks<kMaxChunkLength / 2>(numbers + first, chunks, codes + first, summaries + chunk);
        }
    }
}

template <QuadProduct kMethod, int64_t kRows, int kBits, int64_t kLength>
class CodeTile {
public:
    static HWY_NOINLINE void multiply(const BlockStrips& weights, const BlockStripProduct& product,
                                      const TilePlace& place) {
        const int64_t depth = weights.depth();
        const int64_t chunks = depth / kLength;
        const std::int8_t* codes = product.codes + place.first_row * depth;
        const ChunkSummary* summaries = product.summaries + place.first_row * chunks;
        const bool has_zero_points = weights.zero_points != nullptr;
        TileTotals<kRows, kStrips> totals(weights, product, place);
        StripWalk<kStrips> walk(weights, product, place);
        for (int64_t chunk = 0; chunk < chunks; ++chunk, codes += kLength, ++summaries) {
            walk.begin_chunk();
            Sums sums;
            const auto start = [&](const auto& zero_points_of) HWY_ATTR {
                for_each_sum([&](int64_t row, int64_t strip) HWY_ATTR {
                    const IntegerVector negated_sum = splat_integer(summaries[row * chunks].negated_sum);
                    sums[row][strip].start(sum_of_half_products(zero_points_of(strip), negated_sum));
                });
            };
            if (has_zero_points) {
                start([&](int64_t strip) HWY_ATTR { return walk.zero_points(strip); });
            } else {
                start([](int64_t /*strip*/) HWY_ATTR { return splat_integer(1 << (kBits - 1)); });
            }
            add_chunk(walk, codes, depth, sums);
            HWY_UNROLL(4)
            for (int64_t strip = 0; strip < kStrips; ++strip) {
                const Vector scales = walk.scales(strip);
                HWY_UNROLL(4)
                for (int64_t row = 0; row < kRows; ++row) {
                    totals.add(row, strip, hn::ConvertTo(Floats(), sums[row][strip].total()),
                               scales * splat(summaries[row * chunks].scale));
                }
            }
        }
        totals.store();
    }

private:
    static constexpr int64_t kStrips = kStripsFor<kRows>;
    using Sums = std::array<std::array<NibbleSum<kMethod>, kStrips>, kRows>;

    template <typename Visit>
    static HWY_INLINE void for_each_sum(const Visit& visit) {
        HWY_UNROLL(16)
        for (int64_t index = 0; index < kRows * kStrips; ++index) {
            visit(index / kStrips, index % kStrips);
        }
    }

    template <typename Pick>
    static HWY_INLINE void add_quad(const StripWalk<kStrips>& walk, const Pick& pick, const std::int8_t* codes,
                                    int64_t row_stride, Sums& sums) {
        std::array<IntegerVector, kStrips> weights;
        HWY_UNROLL(4)
        for (int64_t strip = 0; strip < kStrips; ++strip) {
            weights[strip] = pick(walk.codes(strip));
        }
        HWY_UNROLL(4)
        for (int64_t row = 0; row < kRows; ++row) {
            const IntegerVector quad = splat_quad(codes + row * row_stride);
            HWY_UNROLL(4)
            for (int64_t strip = 0; strip < kStrips; ++strip) {
                sums[row][strip].add(weights[strip], quad);
            }
        }
    }

    static HWY_INLINE void add_chunk(StripWalk<kStrips>& walk, const std::int8_t* codes, int64_t row_stride,
                                     Sums& sums) {
        const auto low = [](IntegerVector bytes) HWY_ATTR { return bytes & splat_integer(0x0F0F0F0F); };
        const auto high = [&](IntegerVector bytes) HWY_ATTR { return low(hn::ShiftRight<4>(bytes)); };
        const auto add_all = [&](StripWalk<kStrips>& along, const auto& pick) HWY_ATTR {
            HWY_UNROLL(8)
            for (int64_t step = 0; step < kLength; step += kQuad, along.advance()) {
                add_quad(along, pick, codes + step, row_stride, sums);
            }
        };
        if constexpr (kBits == 4) {
            HWY_UNROLL(4)
            for (int64_t step = 0; step < kLength; step += 2 * kQuad, walk.advance()) {
                add_quad(walk, low, codes + step, row_stride, sums);
                add_quad(walk, high, codes + step + kQuad, row_stride, sums);
            }
        } else if constexpr (kMethod == QuadProduct::kPairs) {
            // Whole bytes would saturate, so their halves take turns.
            StripWalk<kStrips> again = walk;
            add_all(again, high);
            for_each_sum([&](int64_t row, int64_t strip) HWY_ATTR { sums[row][strip].count_as_high_halves(); });
            add_all(walk, low);
        } else {
            add_all(walk, [](IntegerVector bytes) HWY_ATTR { return bytes; });
        }
    }
};

// NOLINTBEGIN(google-readability-casting): it takes the argument of a variable template for a cast.
template <QuadProduct kMethod, int kBits, int64_t kLength>
constexpr std::array kCodeTiles{
    CodeTile<kMethod, 1, kBits, kLength>::multiply, CodeTile<kMethod, 2, kBits, kLength>::multiply,
    CodeTile<kMethod, 3, kBits, kLength>::multiply, CodeTile<kMethod, kCodeTileRows, kBits, kLength>::multiply};

template <QuadProduct kMethod>
void multiply_codes(const BlockStrips& weights, const BlockStripProduct& product) {
    constexpr int64_t kLong = kMaxChunkLength;
    const auto& long_tiles = weights.bits == 4 ? kCodeTiles<kMethod, 4, kLong> : kCodeTiles<kMethod, 8, kLong>;
    const auto& short_tiles = weights.bits == 4 ? kCodeTiles<kMethod, 4, kLong / 2> : kCodeTiles<kMethod, 8, kLong / 2>;
    const auto& tiles = weights.chunk_length() == kLong ? long_tiles : short_tiles;
    for_each_tile(weights, product, kCodeTileRows,
                  [&](const TilePlace& place, int64_t rows) { tiles[rows - 1](weights, product, place); });
}
// NOLINTEND(google-readability-casting)

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
