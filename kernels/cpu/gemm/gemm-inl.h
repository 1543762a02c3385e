// The register tile of the float32 product. The right operand is packed, and the left one may lie anywhere.

#if defined(SARDONYX_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_GEMM_INL_H
#undef SARDONYX_GEMM_INL_H
#else
#define SARDONYX_GEMM_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>
#include <utility>

#include "core/rounding.h"
#include "kernels/cpu/elementwise/elementwise-inl.h"
#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

// The sums of a tile, one row of the panel and one broadcast element together fill the vector registers.
constexpr int64_t kTileVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

static_assert(kTileVectors * kLanes <= kMaxPanelWidth);

/// A long activation is quick only on many vectors at once, which should still be in the first-level cache.
constexpr int64_t kTilesToActivate = 8;

/// Walks through the next panel while this one is multiplied, so that weights never stall on memory.
struct Lookahead {
    const float* next;
    int64_t step;

    HWY_INLINE void fetch() {
        __builtin_prefetch(next, 0, 2);
        next += step;
    }
};

/// How a tile reads its panel and multiplies, and the most rows that it takes at once.
struct FloatProducts {
    static constexpr int64_t kMaxRows = kTileRows;

    static HWY_INLINE void begin(const PanelProduct& /*product*/) {}
    static HWY_INLINE Vector read(const float* weights) { return load(weights); }
    static HWY_INLINE void add(Vector& sum, Vector left, Vector right) { add_product(sum, left, right); }
};

template <typename Products, int64_t kRows, int64_t kVectors>
class Tile {
public:
    /// Takes `count` tiles, one below the other. With a short depth, what happens between two counts for much.
    static HWY_NOINLINE void multiply(const PanelProduct& given, int64_t first_row, int64_t count, Lookahead& shared) {
        const PanelProduct product = given;
        Lookahead lookahead = shared;
        std::array<Vector, kVectors> bias;
        HWY_UNROLL(4)
        for (int64_t vector = 0; vector < kVectors; ++vector) {
            const int64_t column = vector * kLanes;
            bias[vector] =
                product.bias != nullptr ? load_first(product.bias + column, product.columns - column) : splat(0);
        }
        for (int64_t row = first_row; row < first_row + count * kRows; row += kRows) {
            Tile tile;
            tile.start(product, row, bias);
            tile.accumulate(product, row, lookahead);
            if (product.columns == kVectors * kLanes) {
                tile.finish(product, row, std::integral_constant<int64_t, kLanes>());
            } else {
                tile.finish(product, row, product.columns - (kVectors - 1) * kLanes);
            }
        }
        shared = lookahead;
    }

private:
    static HWY_INLINE void fetch_rows(const float* first, int64_t stride) {
        HWY_UNROLL(6)
        for (int64_t row = 0; row < kRows; ++row, first = opaque(first + stride)) {
            HWY_UNROLL(4)
            for (int64_t column = 0; column < kVectors * kLanes; column += kFloatsPerLine) {
                __builtin_prefetch(first + column);
            }
        }
    }

    HWY_INLINE void start(const PanelProduct& product, int64_t first_row, const std::array<Vector, kVectors>& bias) {
        HWY_UNROLL(24)
        for (int64_t index = 0; index < kRows * kVectors; ++index) {
            sums_[index] = bias[index % kVectors];
        }
        fetch_rows(product.output + (first_row + kRows) * product.output_stride, product.output_stride);
        if (product.addend != nullptr) {
            fetch_rows(product.addend + first_row * product.addend_stride, product.addend_stride);
        }
    }

    HWY_INLINE void accumulate(const PanelProduct& product, int64_t first_row, Lookahead& lookahead) {
        std::array<const float*, kRows> rows{};
        HWY_UNROLL(6)
        for (int64_t row = 0; row < kRows; ++row) {
            rows[row] = product.left + product.row_offsets[first_row + row];
        }
        Products products;
        products.begin(product);
        const float* panel = product.panel;
        for (const DepthRun& run : product.runs) {
            int64_t position = run.offset;
            const int64_t round_stride = product.round_stride;
            const int64_t spare_steps = run.length & (kStepsPerRound - 1);
            for (const float* end = panel + (run.length - spare_steps) * kVectors * kLanes; panel != end;
                 position += round_stride) {
                HWY_UNROLL(4)
                for (int64_t step = 0; step < kStepsPerRound; ++step) {
                    add_step(products, rows, position + step, panel);
                    if (step < kVectors) {
                        lookahead.fetch();
                    }
                }
            }
            for (const int64_t end = position + spare_steps; position < end; ++position) {
                add_step(products, rows, position, panel);
            }
        }
    }

    HWY_INLINE void add_step(Products& products, const std::array<const float*, kRows>& rows, int64_t position,
                             const float*& panel) {
        std::array<Vector, kVectors> right;
        HWY_UNROLL(4)
        for (int64_t vector = 0; vector < kVectors; ++vector) {
            right[vector] = products.read(panel + vector * kLanes);
        }
        panel += kVectors * kLanes;
        HWY_UNROLL(6)
        for (int64_t row = 0; row < kRows; ++row) {
            const Vector left = splat(rows[row][position]);
            HWY_UNROLL(4)
            for (int64_t vector = 0; vector < kVectors; ++vector) {
                Products::add(sums_[row * kVectors + vector], left, right[vector]);
            }
        }
    }

    template <typename Lanes>
    HWY_INLINE void finish(const PanelProduct& product, int64_t first_row, Lanes last_lanes) {
        const auto lanes_of = [=](int64_t index) -> int64_t {
            return index % kVectors == kVectors - 1 ? last_lanes : kLanes;
        };
        if (product.addend != nullptr) {
            const float* addend = product.addend + first_row * product.addend_stride;
            HWY_UNROLL(24)
            for (int64_t index = 0; index < kRows * kVectors; ++index) {
                sums_[index] += load_first(addend + index % kVectors * kLanes, lanes_of(index));
                addend = index % kVectors == kVectors - 1 ? opaque(addend + product.addend_stride) : addend;
            }
        }
        apply_clamp(product.activation, sums_);
        float* output = product.output + first_row * product.output_stride;
        HWY_UNROLL(24)
        for (int64_t index = 0; index < kRows * kVectors; ++index) {
            store_first(sums_[index], output + index % kVectors * kLanes, lanes_of(index));
            output = index % kVectors == kVectors - 1 ? opaque(output + product.output_stride) : output;
        }
    }

    std::array<Vector, kRows * kVectors> sums_;
};

inline void interleave_rows(const std::array<const float*, kTileRows>& given, int64_t count, float* packed) {
    const std::array<const float*, kTileRows> rows = given;
    for (int64_t step = 0; step < count; step += kStepsPerRound) {
        HWY_UNROLL(6)
        for (const float* row : rows) {
            std::memcpy(packed, row + step, kStepsPerRound * sizeof(float));
            packed += kStepsPerRound;
        }
    }
}

using TileFunction = void (*)(const PanelProduct&, int64_t, int64_t, Lookahead&);

/// Every size of tile, by vectors and then by rows.
template <typename Products, int64_t... kIndices>
constexpr auto tile_table(std::integer_sequence<int64_t, kIndices...> /*indices*/) {
    return std::array<TileFunction, sizeof...(kIndices)>{
        Tile<Products, kIndices % Products::kMaxRows + 1, kIndices / Products::kMaxRows + 1>::multiply...};
}

template <typename Products>
constexpr auto kTiles = tile_table<Products>(std::make_integer_sequence<int64_t, Products::kMaxRows * kTileVectors>());

template <typename Products, typename FirstProducts = Products>
void multiply_panel(const PanelProduct& product) {
    constexpr int64_t kMaxRows = Products::kMaxRows;
    const int64_t rows = std::ssize(product.row_offsets);
    const int64_t vectors = ceil_divide(product.columns, kLanes);
    const int64_t tiles = ceil_divide(rows, kMaxRows);

    int64_t fetches = 1;
    for (const DepthRun& run : product.runs) {
        fetches += run.length / kStepsPerRound * vectors * tiles;
    }
    Lookahead lookahead{product.panel, 0};
    if (!product.upcoming.empty()) {
        lookahead = {product.upcoming.data(),
                     std::min(ceil_divide(std::ssize(product.upcoming), fetches), kFloatsPerLine)};
    }

    for (int64_t row = 0; row < rows;) {
        // The last two tiles share their rows evenly, because a tile of one or two would wait on its own sums.
        const int64_t rest = rows - row;
        const int64_t height = rest <= kMaxRows ? rest : std::min(kMaxRows, ceil_divide(rest, 2));
        const int64_t whole_tiles = rest % kMaxRows == 0 ? rest / kMaxRows : rest / kMaxRows - 1;
        const bool is_special = row == 0 && !std::is_same_v<FirstProducts, Products>;
        const int64_t most_tiles = is_clamp(product.activation) ? tiles : kTilesToActivate;
        const int64_t count = is_special ? 1 : std::clamp<int64_t>(whole_tiles, 1, most_tiles);
        const auto& sizes = is_special ? kTiles<FirstProducts> : kTiles<Products>;
        sizes[(vectors - 1) * kMaxRows + height - 1](product, row, count, lookahead);
        if (!is_clamp(product.activation)) {
            float* const result = product.output + row * product.output_stride;
            apply_unary_to_rows(product.activation, result, result, count * height, product.columns,
                                product.output_stride);
        }
        row += count * height;
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
