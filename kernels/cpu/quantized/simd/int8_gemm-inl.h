// The register tile of the product with packed 8-bit weights.

#if defined(SARDONYX_INT8_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_INT8_GEMM_INL_H
#undef SARDONYX_INT8_GEMM_INL_H
#else
#define SARDONYX_INT8_GEMM_INL_H
#endif

#include <algorithm>
#include <array>
#include <utility>

#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "kernels/cpu/quantized/simd/integer_kernels.h"
#include "kernels/cpu/quantized/simd/quads-inl.h"
#include "kernels/cpu/quantized/simd/requantize-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

// AVX2 needs four more registers than the float32 tile: a constant, and the steps of a product.
constexpr int64_t kByteTileRows = HWY_TARGET <= HWY_AVX3 ? 6 : 4;
constexpr int64_t kByteTileStrips = HWY_TARGET <= HWY_AVX3 ? 4 : 2;

/// The rows whose sums wait in the first-level cache to be converted together.
constexpr int64_t kByteBatchRows = 16 * kByteTileRows;

/// Walks through the next panel while this one is multiplied, with one fetch for every two steps.
struct StripLookahead {
    const std::int8_t* next;
    int64_t step_size;

    HWY_INLINE void fetch() {
        __builtin_prefetch(next, 0, 2);
        next += step_size;
    }
};

template <QuadProduct kMethod, int64_t kRows, int64_t kStrips>
class ByteTile {
public:
    /// Takes `count` tiles, one below the other.
    static HWY_NOINLINE HWY_FLATTEN void multiply(const BytePanelProduct& given, int64_t first_row, int64_t count,
                                                  std::int32_t* sums, StripLookahead& lookahead) {
        const BytePanelProduct product = given;
        const int64_t* offsets = &product.row_offsets[first_row];
        for (; count > 0; --count, offsets += kRows, sums += kRows * kLanes) {
            ByteTile tile;
            HWY_UNROLL(6)
            for (int64_t row = 0; row < kRows; ++row) {
                tile.rows_[row] = product.left + offsets[row];
            }
            HWY_UNROLL(24)
            for (IntegerVector& sum : tile.sums_) {
                sum = splat_integer(0);
            }
            tile.accumulate(product, lookahead);
            lookahead.next += lookahead.step_size * (std::ssize(product.step_offsets) >> 1);
            HWY_UNROLL(24)
            for (int64_t index = 0; index < kRows * kStrips; ++index) {
                hn::Store(tile.sums_[index], Int32s(),
                          sums + (index % kStrips * kByteBatchRows + index / kStrips) * kLanes);
            }
        }
    }

private:
    [[nodiscard]] static HWY_INLINE std::array<IntegerVector, kStrips> load_step(const std::int8_t* step,
                                                                                 int64_t strip_size) {
        std::array<IntegerVector, kStrips> weights;
        HWY_UNROLL(4)
        for (int64_t strip = 0; strip < kStrips; ++strip) {
            weights[strip] = load_integers(step + strip * strip_size);
        }
        return weights;
    }

    /// Takes the steps from `first` on, one by one.
    template <typename Add>
    HWY_INLINE void add_steps(const BytePanelProduct& product, int64_t first, StripLookahead lookahead,
                              const Add& add) {
        const int64_t strip_size = std::ssize(product.step_offsets) * kVectorBytes;
        const std::int8_t* step = product.strips + first * kVectorBytes;
        const auto add_step = [&](int64_t offset) HWY_ATTR {
            const std::array<IntegerVector, kStrips> weights = load_step(step, strip_size);
            step += kVectorBytes;
            HWY_UNROLL(6)
            for (int64_t row = 0; row < kRows; ++row) {
                const IntegerVector codes = splat_quad(rows_[row] + offset);
                HWY_UNROLL(4)
                for (int64_t strip = 0; strip < kStrips; ++strip) {
                    sums_[row * kStrips + strip] = add(sums_[row * kStrips + strip], codes, weights[strip]);
                }
            }
        };
        const int64_t* offset = product.step_offsets.data() + first;
        const int64_t count = std::ssize(product.step_offsets) - first;
        for (const int64_t* const end = offset + count / 2 * 2; offset != end; offset += 2) {
            add_step(offset[0]);
            add_step(offset[1]);
            lookahead.fetch();
        }
        if (count % 2 != 0) {
            add_step(*offset);
        }
    }

    HWY_INLINE void add_quads(const BytePanelProduct& product, int64_t first, StripLookahead lookahead) {
        add_steps(product, first, lookahead,
                  [](IntegerVector sums, IntegerVector codes, IntegerVector weights)
                      HWY_ATTR { return add_quad_products<kMethod>(sums, codes, weights); });
    }

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    /// Returns how many steps it took, which is all but an odd last one.
    HWY_INLINE int64_t add_paired_quads(const BytePanelProduct& product, StripLookahead lookahead) {
        const int64_t strip_size = std::ssize(product.step_offsets) * kVectorBytes;
        const int64_t count = std::ssize(product.step_offsets) / 2 * 2;
        const std::int8_t* step = product.strips;
        for (const int64_t *offset = product.step_offsets.data(), *end = offset + count; offset != end; offset += 2) {
            const std::array<IntegerVector, kStrips> even = load_step(step, strip_size);
            const std::array<IntegerVector, kStrips> odd = load_step(step + kVectorBytes, strip_size);
            step += 2 * kVectorBytes;
            lookahead.fetch();
            HWY_UNROLL(6)
            for (int64_t row = 0; row < kRows; ++row) {
                const IntegerVector even_codes = splat_quad(rows_[row] + offset[0]);
                const IntegerVector odd_codes = splat_quad(rows_[row] + offset[1]);
                HWY_UNROLL(4)
                for (int64_t strip = 0; strip < kStrips; ++strip) {
                    const IntegerVector halves =
                        add_halves(pair_products(even_codes, even[strip]), pair_products(odd_codes, odd[strip]));
                    IntegerVector& sum = sums_[row * kStrips + strip];
                    sum = add_both_halves(sum, halves);
                }
            }
        }
        return count;
    }

    HWY_INLINE void accumulate(const BytePanelProduct& product, StripLookahead lookahead) {
        if constexpr (kMethod == QuadProduct::kVnni) {
            add_quads(product, 0, lookahead);
            return;
        }
        if (product.method == StepMethod::kHalves) {
            add_steps(product, 0, lookahead,
                      [](IntegerVector sums, IntegerVector codes, IntegerVector weights)
                          HWY_ATTR { return add_half_products(sums, codes, weights); });
            return;
        }
        add_quads(product, product.method == StepMethod::kPairedQuads ? add_paired_quads(product, lookahead) : 0,
                  lookahead);
        add_spills(product);
    }
#else
    HWY_INLINE void accumulate(const BytePanelProduct& product, StripLookahead lookahead) {
        add_quads(product, 0, lookahead);
    }
#endif

    HWY_INLINE void add_spills(const BytePanelProduct& product) {
        const Spills& spills = product.spills;
        HWY_UNROLL(4)
        for (int64_t strip = 0; strip < kStrips; ++strip) {
            for (int64_t spill = spills.starts[strip]; spill < spills.starts[strip + 1]; ++spill) {
                const IntegerVector weights = load_integers(spills.quads + spill * kVectorBytes);
                const int64_t offset = product.step_offsets[spills.steps[spill]];
                HWY_UNROLL(6)
                for (int64_t row = 0; row < kRows; ++row) {
                    IntegerVector& sum = sums_[row * kStrips + strip];
                    sum = add_quad_products<kMethod>(sum, splat_quad(rows_[row] + offset), weights);
                }
            }
        }
    }

    std::array<const std::uint8_t*, kRows> rows_;
    std::array<IntegerVector, kRows * kStrips> sums_;
};

/// Every size of tile, by strips and then by rows.
template <QuadProduct kMethod, int64_t... kIndices>
constexpr auto byte_tile_table(std::integer_sequence<int64_t, kIndices...> /*indices*/) {
    return std::array{ByteTile<kMethod, kIndices % kByteTileRows + 1, kIndices / kByteTileRows + 1>::multiply...};
}

/// Takes the zero points' share from the plain sums of some rows, and converts them.
HWY_NOINLINE HWY_FLATTEN inline void finish_byte_sums(const BytePanelProduct& product, const SumConversion conversion,
                                                      int64_t first_row, int64_t rows, const std::int32_t* sums) {
    const CodeWriter writer(conversion.coding, conversion.low, conversion.high);
    const std::int32_t* const row_totals = product.column_zero_points != nullptr ? product.row_totals : nullptr;
    for_each_vector(product.columns, [&](int64_t column, auto lanes) HWY_ATTR {
        const std::int32_t* const strip_sums = sums + column * kByteBatchRows;
        const IntegerVector excess =
            load_integers(product.column_totals + column) * splat_integer(product.left_zero_point);
        const IntegerVector zero_points =
            row_totals != nullptr ? load_integers(product.column_zero_points + column) : splat_integer(0);
        convert_sums(conversion, writer, column, lanes, rows, [=](int64_t row) HWY_ATTR {
            const IntegerVector sum = load_integers(strip_sums + row * kLanes) - excess;
            return row_totals != nullptr ? sum - zero_points * splat_integer(row_totals[first_row + row]) : sum;
        });
    });
}

template <QuadProduct kMethod>
void multiply_bytes(const BytePanelProduct& product, const SumConversion& conversion) {
    static constexpr auto kTiles =
        byte_tile_table<kMethod>(std::make_integer_sequence<int64_t, kByteTileRows * kByteTileStrips>());
    const int64_t rows = std::ssize(product.row_offsets);
    const int64_t strips = ceil_divide(product.columns, kLanes);
    const int64_t steps = std::ssize(product.step_offsets);

    // The next panel follows this one in memory, and the tiles share out the fetching of it.
    StripLookahead lookahead{
        product.strips + strips * steps * kVectorBytes,
        std::min<int64_t>(2 * strips * kVectorBytes / ceil_divide(rows, kByteTileRows), kAlignment)};

    alignas(kAlignment) std::array<std::int32_t, kByteBatchRows * kByteTileStrips * kLanes> sums;
    for (int64_t first = 0; first < rows; first += kByteBatchRows) {
        const int64_t count = std::min(kByteBatchRows, rows - first);
        const auto multiply = [&](int64_t row, int64_t height, int64_t tiles) {
            if (height > 0 && tiles > 0) {
                kTiles[(strips - 1) * kByteTileRows + height - 1](product, first + row, tiles, &sums[row * kLanes],
                                                                  lookahead);
            }
        };
        multiply(0, kByteTileRows, count / kByteTileRows);
        multiply(count - count % kByteTileRows, count % kByteTileRows, 1);
        finish_byte_sums(product, from_row(conversion, first), first, count, sums.data());
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
