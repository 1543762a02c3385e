// The product with pairs of bfloat16 in the tile registers of AMX. Sixteen steps of a panel hold a tile for each
// vector.

#if defined(SARDONYX_AMX_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_AMX_GEMM_INL_H
#undef SARDONYX_AMX_GEMM_INL_H
#else
#define SARDONYX_AMX_GEMM_INL_H
#endif

#include <algorithm>
#include <array>

#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "kernels/cpu/elementwise/elementwise-inl.h"
#include "kernels/cpu/gemm/gemm-inl.h"
#include "kernels/cpu/simd/amx_instructions.h"
#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3

static_assert(kLanes == kAmxSide);

inline void round_row_to_pairs(const float* source, int64_t count, float* pairs) {
    for_each_vector(count / 2, [=](int64_t index, auto lanes) HWY_ATTR {
        const Vector first = load_first(source + 2 * index, 2 * lanes);
        const Vector second = 2 * lanes > kLanes ? load_first(source + 2 * index + kLanes, 2 * lanes - kLanes) : first;
        Vector rounded = first;
        asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(rounded.raw) : "v"(first.raw), "v"(second.raw));
        store_first(rounded, pairs + index, lanes);
    });
}

/// Two groups of rows times two strips of a panel. The sums are as wide as the widest panel.
struct PairSquare {
    const float* rows;
    int64_t row_length;
    const float* strips;
    const float* last_strips;  ///< Read for the last tile along the depth.
    int64_t panel_width;
    float* sums;
};

template <bool kTwoGroups, bool kTwoStrips>
void multiply_pair_square(const PairSquare square, Lookahead& lookahead, int64_t fetches) {
    constexpr int64_t kFloat = sizeof(float);
    amx::clear_square();
    for (int64_t step = 0; step < square.row_length; step += kAmxSide) {
        const bool is_last = step + kAmxSide == square.row_length;
        const float* const strips = is_last ? square.last_strips : square.strips + step * square.panel_width;
        amx::load<4>(square.rows + step, square.row_length * kFloat);
        amx::load<6>(strips, square.panel_width * kFloat);
        amx::add_bfloat16_product<0, 4, 6>();
        if constexpr (kTwoStrips) {
            amx::load<7>(strips + kLanes, square.panel_width * kFloat);
            amx::add_bfloat16_product<1, 4, 7>();
        }
        if constexpr (kTwoGroups) {
            amx::load<5>(square.rows + kAmxSide * square.row_length + step, square.row_length * kFloat);
            amx::add_bfloat16_product<2, 5, 6>();
        }
        if constexpr (kTwoGroups && kTwoStrips) {
            amx::add_bfloat16_product<3, 5, 7>();
        }
        for (int64_t fetch = 0; fetch < fetches; ++fetch) {
            lookahead.fetch();
        }
    }
    amx::store<0>(square.sums, kMaxPanelWidth * kFloat);
    amx::store<1>(square.sums + kLanes, kMaxPanelWidth * kFloat);
    if constexpr (kTwoGroups) {
        amx::store<2>(square.sums + kAmxSide * kMaxPanelWidth, kMaxPanelWidth * kFloat);
        amx::store<3>(square.sums + kAmxSide * kMaxPanelWidth + kLanes, kMaxPanelWidth * kFloat);
    }
}

inline void finish_pair_sums(const PanelProduct& given, int64_t first_row, int64_t rows, const float* sums) {
    const PanelProduct product = given;
    float* const results = product.output + first_row * product.output_stride;
    for (int64_t row = 0; row < rows; ++row) {
        float* const output = results + row * product.output_stride;
        for_each_vector(product.columns, [&](int64_t column, auto lanes) HWY_ATTR {
            std::array<Vector, 1> sum{load(sums + row * kMaxPanelWidth + column)};
            if (product.bias != nullptr) {
                sum[0] += load_first(product.bias + column, lanes);
            }
            if (product.addend != nullptr) {
                sum[0] += load_first(product.addend + (first_row + row) * product.addend_stride + column, lanes);
            }
            apply_clamp(product.activation, sum);
            store_first(sum[0], output + column, lanes);
            __builtin_prefetch(output + rows * product.output_stride + column, 0, 2);
        });
    }
    if (!is_clamp(product.activation)) {
        apply_unary_to_rows(product.activation, results, results, rows, product.columns, product.output_stride);
    }
}

inline void multiply_panel_in_tiles(const PanelProduct& product) {
    static constexpr std::array kSquares{multiply_pair_square<false, false>, multiply_pair_square<false, true>,
                                         multiply_pair_square<true, false>, multiply_pair_square<true, true>};
    constexpr int64_t kSquareSide = 2 * kAmxSide;
    const int64_t rows = std::ssize(product.row_offsets);
    const int64_t width = round_up(product.columns, kLanes);
    const int64_t steps = product.runs.front().length;
    const int64_t row_length = round_up(steps, kAmxSide);

    // What follows a panel may be no number, which the zeros on the left would not undo.
    alignas(kAlignment) std::array<float, kAmxSide * kMaxPanelWidth> padded;
    const float* last_strips = product.panel + (row_length - kAmxSide) * width;
    if (steps != row_length) {
        std::fill(std::copy(last_strips, product.panel + steps * width, padded.begin()), padded.end(), 0.0F);
        last_strips = padded.data();
    }

    // The squares share out the fetching of the next panel.
    const int64_t turns = ceil_divide(rows, kSquareSide) * ceil_divide(width, kSquareSide) * row_length / kAmxSide;
    const int64_t fetches = ceil_divide(std::ssize(product.upcoming), std::max<int64_t>(turns, 1) * kFloatsPerLine);
    Lookahead lookahead{product.upcoming.data(), kFloatsPerLine};

    alignas(kAlignment) std::array<float, kSquareSide * kMaxPanelWidth> sums;
    for (int64_t row = 0; row < rows; row += kSquareSide) {
        for (int64_t column = 0; column < width; column += kSquareSide) {
            const auto multiply = kSquares[(rows - row > kAmxSide ? 2 : 0) + (width - column > kAmxSide ? 1 : 0)];
            multiply({.rows = product.left + row * row_length,
                      .row_length = row_length,
                      .strips = product.panel + column,
                      .last_strips = last_strips + column,
                      .panel_width = width,
                      .sums = &sums[column]},
                     lookahead, fetches);
        }
        finish_pair_sums(product, row, std::min(kSquareSide, rows - row), sums.data());
    }
}

#else

constexpr std::nullptr_t round_row_to_pairs = nullptr;       // NOLINT(readability-identifier-naming)
constexpr std::nullptr_t multiply_panel_in_tiles = nullptr;  // NOLINT(readability-identifier-naming)

#endif

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
