// What the products with weights in blocks share: the walk along some strips, and the totals of a tile.

#if defined(SARDONYX_BLOCK_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_BLOCK_TILE_INL_H
#undef SARDONYX_BLOCK_TILE_INL_H
#else
#define SARDONYX_BLOCK_TILE_INL_H
#endif

#include <algorithm>
#include <array>

#include "core/rounding.h"
#include "kernels/cpu/quantized/simd/block_kernels.h"
#include "kernels/cpu/quantized/simd/quads-inl.h"
#include "kernels/cpu/quantized/simd/requantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

constexpr int64_t kTileStrips = HWY_TARGET <= HWY_AVX3 ? 4 : 2;

/// One row has registers for more strips, and needs them to keep its sums from waiting for each other.
template <int64_t kRows>
constexpr int64_t kStripsFor = kRows == 1 ? 4 : kTileStrips;

/// The strips of a tile lie far apart, and the next tile has their neighbours. So each is a long stream, and memory
/// serves several of those faster than one.
struct TilePlace {
    int64_t first_row;
    int64_t first_strip;
    int64_t spacing;

    /// A tile fetches weights from so many bytes ahead, and so many more for each vector that it reads.
    int64_t fetch_distance;
    int64_t fetch_step;
};

/// Calls `multiply(place, rows)` for each tile. The tiles that share some strips each fetch a part of the next ones.
template <typename Multiply>
HWY_INLINE void for_each_tile(const BlockStrips& weights, const BlockStripProduct& product, int64_t tile_rows,
                              const Multiply& multiply) {
    constexpr int64_t kLoneFetchDistance = 1024;
    const int64_t strips = product.rows == 1 ? kStripsFor<1> : kTileStrips;
    const int64_t spacing = ceil_divide(product.end_strip - product.first_strip, strips);
    const int64_t tiles = ceil_divide(product.rows, tile_rows);
    for (int64_t strip = product.first_strip; strip < product.first_strip + spacing; ++strip) {
        for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
            // They share the rows evenly, so that none of several has a single row.
            const int64_t rows = ceil_divide(product.rows - row, tiles - tile);
            const int64_t distance = tiles == 1 ? kLoneFetchDistance : weights.strip_size * (tiles + tile) / tiles;
            multiply(TilePlace{row, strip, spacing, distance, ceil_divide(kVectorBytes, tiles)}, rows);
            row += rows;
        }
    }
}

/// Walks along the strips of a tile, a chunk at a time. Strips beyond the end repeat the last.
template <int64_t kStrips>
class StripWalk {
public:
    HWY_INLINE StripWalk(const BlockStrips& weights, const BlockStripProduct& product, const TilePlace& place)
        : weights_(weights),
          chunks_per_block_(weights.block_size / weights.chunk_length()),
          fetched_(place.fetch_distance),
          fetch_step_(place.fetch_step) {
        HWY_UNROLL(4)
        for (int64_t strip = 0; strip < kStrips; ++strip) {
            const int64_t index = std::min(place.first_strip + strip * place.spacing, product.end_strip - 1);
            starts_[strip] = weights.strips + index * weights.strip_size;
            first_zero_points_[strip] = index * weights.blocks * kLanes;
        }
    }

    HWY_INLINE void begin_chunk() {
        if (--chunks_left_ > 0) {
            return;
        }
        chunks_left_ = chunks_per_block_;
        ++block_;
        if (weights_.scale_unit == 0 || block_ % 2 == 0) {
            scales_ = offset_;
            advance();
        }
    }

    [[nodiscard]] HWY_INLINE IntegerVector codes(int64_t strip) const {
        return load_integers(starts_[strip] + offset_);
    }

    /// To the next vector of codes.
    HWY_INLINE void advance() {
        HWY_UNROLL(4)
        for (const std::byte* start : starts_) {
            __builtin_prefetch(start + fetched_);
        }
        offset_ += kVectorBytes;
        fetched_ += fetch_step_;
    }

    [[nodiscard]] HWY_INLINE Vector scales(int64_t strip) const {
        IntegerVector bits = load_integers(starts_[strip] + scales_);
        if (weights_.scale_unit == 0) {
            return hn::BitCast(Floats(), bits);
        }
        bits = block_ % 2 == 0 ? bits : hn::ShiftLeft<16>(bits);
        bits = hn::ShiftRight<3>(bits) & splat_integer(static_cast<std::int32_t>(kShortScaleBits));
        return hn::BitCast(Floats(), bits) * splat(weights_.scale_unit);
    }

    [[nodiscard]] HWY_INLINE IntegerVector zero_points(int64_t strip) const {
        if (weights_.zero_points == nullptr) {
            return splat_integer(1 << (weights_.bits - 1));
        }
        const std::uint8_t* const bytes = weights_.zero_points + first_zero_points_[strip] + block_ * kLanes;
        return hn::PromoteTo(Int32s(), hn::LoadU(LaneBytes(), bytes));
    }

private:
    const BlockStrips weights_;
    std::array<const std::byte*, kStrips> starts_;
    std::array<int64_t, kStrips> first_zero_points_;
    int64_t chunks_per_block_;
    int64_t chunks_left_ = 0;
    int64_t block_ = -1;
    int64_t offset_ = 0;
    int64_t scales_ = 0;
    int64_t fetched_;
    int64_t fetch_step_;
};

/// The outputs of a tile while they are summed.
template <int64_t kRows, int64_t kStrips>
class TileTotals {
public:
    /// They start from the bias and the residual, or go on from an earlier part of the depth.
    HWY_INLINE TileTotals(const BlockStrips& weights, const BlockStripProduct& product, const TilePlace& place,
                          bool goes_on = false)
        : product_(product), place_(place), columns_(weights.columns) {
        const float* const bias = goes_on ? nullptr : product.bias;
        const float* const addends = goes_on ? product.output : product.residual;
        HWY_UNROLL(24)
        for (Vector& total : totals_) {
            total = splat(0);
        }
        for_each_output([&](Vector& total, int64_t offset, int64_t column) HWY_ATTR {
            total = bias != nullptr ? load_first(bias + column, columns_ - column) : total;
            total = addends != nullptr ? total + load_first(addends + offset, columns_ - column) : total;
        });
    }

    HWY_INLINE void add(int64_t row, int64_t strip, Vector sums, Vector scales) {
        Vector& total = totals_[row * kStrips + strip];
        total = hn::MulAdd(sums, scales, total);
    }

    HWY_INLINE void store() {
        for_each_output([&](const Vector& total, int64_t offset, int64_t column)
                            HWY_ATTR { store_first(total, product_.output + offset, columns_ - column); });
    }

private:
    template <typename Visit>
    HWY_INLINE void for_each_output(const Visit& visit) {
        HWY_UNROLL(4)
        for (int64_t strip = 0; strip < kStrips; ++strip) {
            const int64_t index = place_.first_strip + strip * place_.spacing;
            if (index >= product_.end_strip) {
                return;
            }
            HWY_UNROLL(6)
            for (int64_t row = 0; row < kRows; ++row) {
                visit(totals_[row * kStrips + strip], (place_.first_row + row) * columns_ + index * kLanes,
                      index * kLanes);
            }
        }
    }

    const BlockStripProduct& product_;
    const TilePlace& place_;
    int64_t columns_;
    std::array<Vector, kRows * kStrips> totals_;
};

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
