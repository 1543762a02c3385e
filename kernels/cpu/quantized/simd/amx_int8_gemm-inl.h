// The product with packed 8-bit weights in the tile registers of AMX. Sixteen steps of a strip are a tile as they lie.

#if defined(SARDONYX_AMX_INT8_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_AMX_INT8_GEMM_INL_H
#undef SARDONYX_AMX_INT8_GEMM_INL_H
#else
#define SARDONYX_AMX_INT8_GEMM_INL_H
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "kernels/cpu/quantized/simd/int8_gemm-inl.h"
#include "kernels/cpu/quantized/simd/integer_kernels.h"
#include "kernels/cpu/quantized/simd/quads-inl.h"
#include "kernels/cpu/quantized/simd/requantize-inl.h"
#include "kernels/cpu/simd/amx_instructions.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86_64 && HWY_TARGET <= HWY_AVX3

static_assert(kLanes == kAmxSide && kByteBatchRows % (2 * kAmxSide) == 0);

/// Each group of sixteen rows gets a tile for each sixteen steps. Steps past the last are zero, and so undo whatever
/// follows a strip. Rows past the last are left as they are, because their sums are never read.
inline void gather_amx_tiles(const BytePanelProduct& product, std::uint8_t* tiles) {
    const int64_t steps = std::ssize(product.step_offsets);
    const int64_t rows = std::ssize(product.row_offsets);
    for (int64_t first_row = 0; first_row < rows; first_row += kAmxSide) {
        const std::span group = product.row_offsets.subspan(first_row, std::min(kAmxSide, rows - first_row));
        for (int64_t first = 0; first < steps; first += kAmxSide, tiles += kAmxTileSize) {
            const int64_t count = std::min(kAmxSide, steps - first);
            const int64_t* const offsets = &product.step_offsets[first];
            const auto is_present = static_cast<__mmask16>((1U << count) - 1);
            const __m512i low = _mm512_maskz_loadu_epi64(static_cast<__mmask8>(is_present), offsets);
            const __m512i high = _mm512_maskz_loadu_epi64(static_cast<__mmask8>(is_present >> 8), offsets + 8);
            const __m512i run = _mm512_set1_epi64(offsets[0]) + _mm512_setr_epi64(0, 4, 8, 12, 16, 20, 24, 28);
            const __mmask16 continues = _mm512_kunpackb(_mm512_cmpeq_epi64_mask(high, run + _mm512_set1_epi64(32)),
                                                        _mm512_cmpeq_epi64_mask(low, run));
            std::uint8_t* line = tiles;
            for (const int64_t row_offset : group) {
                const std::uint8_t* const row = product.left + row_offset;
                _mm512_store_si512(line, _mm512_maskz_loadu_epi32(continues & is_present, row + offsets[0]));
                for (unsigned rest = is_present & ~continues; rest != 0; rest &= rest - 1) {
                    const int step = std::countr_zero(rest);
                    std::memcpy(line + step * kQuad, row + offsets[step], kQuad);
                }
                line += kVectorBytes;
            }
        }
    }
}

struct AmxOperands {
    const std::uint8_t* codes;
    const std::int8_t* strips;
    int64_t tile_count;  ///< Along the depth.
    int64_t strip_size;
    std::int32_t* sums;
};

template <bool kTwoGroups, bool kTwoStrips>
void multiply_amx_square(const AmxOperands operands, StripLookahead& lookahead, int64_t fetches) {
    amx::clear_square();
    const int64_t group_size = operands.tile_count * kAmxTileSize;
    for (int64_t offset = 0; offset < group_size; offset += kAmxTileSize) {
        amx::load<4>(operands.codes + offset);
        amx::load<6>(operands.strips + offset);
        amx::add_byte_product<0, 4, 6>();
        if constexpr (kTwoStrips) {
            amx::load<7>(operands.strips + operands.strip_size + offset);
            amx::add_byte_product<1, 4, 7>();
        }
        if constexpr (kTwoGroups) {
            amx::load<5>(operands.codes + group_size + offset);
            amx::add_byte_product<2, 5, 6>();
        }
        if constexpr (kTwoGroups && kTwoStrips) {
            amx::add_byte_product<3, 5, 7>();
        }
        for (int64_t fetch = 0; fetch < fetches; ++fetch) {
            lookahead.fetch();
        }
    }
    amx::store<0>(operands.sums);
    if constexpr (kTwoStrips) {
        amx::store<1>(operands.sums + kByteBatchRows * kLanes);
    }
    if constexpr (kTwoGroups) {
        amx::store<2>(operands.sums + kAmxSide * kLanes);
    }
    if constexpr (kTwoGroups && kTwoStrips) {
        amx::store<3>(operands.sums + (kByteBatchRows + kAmxSide) * kLanes);
    }
}

inline void multiply_amx_tiles(const BytePanelProduct& product, const std::uint8_t* tiles,
                               const SumConversion& conversion) {
    static constexpr std::array kSquares{multiply_amx_square<false, false>, multiply_amx_square<false, true>,
                                         multiply_amx_square<true, false>, multiply_amx_square<true, true>};
    constexpr int64_t kSquareRows = 2 * kAmxSide;
    const int64_t rows = std::ssize(product.row_offsets);
    const int64_t strips = ceil_divide(product.columns, kLanes);
    const int64_t strip_size = std::ssize(product.step_offsets) * kVectorBytes;
    const int64_t tile_count = ceil_divide(strip_size, kAmxTileSize);

    // The squares share out the fetching of the next panel.
    StripLookahead lookahead{product.strips + strips * strip_size, kVectorBytes};
    const int64_t fetches = ceil_divide(2 * kAmxSide, ceil_divide(rows, kSquareRows));

    alignas(kAlignment) std::array<std::int32_t, kByteBatchRows * kByteTileStrips * kLanes> sums;
    for (int64_t first = 0; first < rows; first += kByteBatchRows) {
        const int64_t count = std::min(kByteBatchRows, rows - first);
        for (int64_t strip = 0; strip < strips; strip += 2) {
            for (int64_t row = 0; row < count; row += kSquareRows) {
                const auto multiply = kSquares[(count - row > kAmxSide ? 2 : 0) + (strips - strip > 1 ? 1 : 0)];
                multiply({.codes = tiles + (first + row) / kAmxSide * tile_count * kAmxTileSize,
                          .strips = product.strips + strip * strip_size,
                          .tile_count = tile_count,
                          .strip_size = strip_size,
                          .sums = &sums[(strip * kByteBatchRows + row) * kLanes]},
                         lookahead, fetches);
            }
        }
        finish_byte_sums(product, from_row(conversion, first), first, count, sums.data());
    }
}

#else

constexpr std::nullptr_t gather_amx_tiles = nullptr;    // NOLINT(readability-identifier-naming)
constexpr std::nullptr_t multiply_amx_tiles = nullptr;  // NOLINT(readability-identifier-naming)

#endif

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
