// The register tile of the integer product.

#if defined(SARDONYX_INTEGER_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_INTEGER_GEMM_INL_H
#undef SARDONYX_INTEGER_GEMM_INL_H
#else
#define SARDONYX_INTEGER_GEMM_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/cpu/quantized/simd/quantization-inl.h"
#include "kernels/cpu/quantized/simd/quantized_kernels.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

constexpr int64_t kIntegerPanelWidth = std::max<int64_t>(2 * kLanes, 16);

inline void interleave_rows(const std::int16_t* HWY_RESTRICT even, const std::int16_t* HWY_RESTRICT odd,
                            int64_t columns, std::int16_t* HWY_RESTRICT panels, int64_t panel_stride) {
    for (int64_t first = 0; first < columns; first += kIntegerPanelWidth, panels += panel_stride) {
        for (int64_t column = 0; column < kIntegerPanelWidth; ++column) {
            panels[2 * column] = even[first + column];
            panels[2 * column + 1] = odd[first + column];
        }
    }
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

using Int16s = hn::ScalableTag<std::int16_t>;
using IntegerSums = hn::Vec<Int32s>;

/// On x86, Highway adds both products of a pair to its first sum and leaves the second alone.
HWY_INLINE IntegerSums add_pair_products(hn::Vec<Int16s> left, hn::Vec<Int16s> right, IntegerSums sums) {
    IntegerSums unused = hn::Zero(Int32s());
    sums = hn::ReorderWidenMulAccumulate(Int32s(), left, right, sums, unused);
    asm volatile("" : "+v"(sums.raw));  // As in `pin`.
    return sums;
}

template <int kRows>
HWY_INLINE void multiply_integer_tile(const IntegerPanelProduct& product, int64_t first_row) {
    const std::int16_t* left = product.left + first_row * 2 * product.pairs;
    std::int32_t* output = product.sums + first_row * product.sums_stride;
    std::array<IntegerSums, kRows> low_sums;
    std::array<IntegerSums, kRows> high_sums;
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) {
        low_sums[row] = hn::LoadU(Int32s(), output + row * product.sums_stride);
        high_sums[row] = hn::LoadU(Int32s(), output + row * product.sums_stride + kLanes);
    }
    for (int64_t pair = 0; pair < product.pairs; ++pair) {
        const auto low = hn::LoadU(Int16s(), product.panel + pair * 2 * kIntegerPanelWidth);
        const auto high = hn::LoadU(Int16s(), product.panel + pair * 2 * kIntegerPanelWidth + 2 * kLanes);
#pragma GCC unroll 4
        for (int row = 0; row < kRows; ++row) {
            std::int32_t both = 0;
            std::memcpy(&both, left + 2 * (row * product.pairs + pair), sizeof(both));
            const auto factors = hn::BitCast(Int16s(), hn::Set(Int32s(), both));
            low_sums[row] = add_pair_products(factors, low, low_sums[row]);
            high_sums[row] = add_pair_products(factors, high, high_sums[row]);
        }
    }
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) {
        hn::StoreU(low_sums[row], Int32s(), output + row * product.sums_stride);
        hn::StoreU(high_sums[row], Int32s(), output + row * product.sums_stride + kLanes);
    }
}

#else

template <int kRows>
HWY_INLINE void multiply_integer_tile(const IntegerPanelProduct& product, int64_t first_row) {
    for (int64_t row = first_row; row < first_row + kRows; ++row) {
        const std::int16_t* left = product.left + row * 2 * product.pairs;
        std::array<std::uint32_t, kIntegerPanelWidth> sums;  // Unsigned, so that overflow wraps.
        std::memcpy(sums.data(), product.sums + row * product.sums_stride, sizeof(sums));
        for (int64_t pair = 0; pair < product.pairs; ++pair) {
            const std::int16_t* right = product.panel + pair * 2 * kIntegerPanelWidth;
            for (int64_t column = 0; column < kIntegerPanelWidth; ++column) {
                sums[column] += left[2 * pair] * right[2 * column] + left[2 * pair + 1] * right[2 * column + 1];
            }
        }
        std::memcpy(product.sums + row * product.sums_stride, sums.data(), sizeof(sums));
    }
}

#endif

inline void multiply_integer_panel(const IntegerPanelProduct& product) {
    constexpr int kIntegerTileRows = 4;
    int64_t row = 0;
    for (; row + kIntegerTileRows <= product.rows; row += kIntegerTileRows) {
        multiply_integer_tile<kIntegerTileRows>(product, row);
    }
    for (; row < product.rows; ++row) {
        multiply_integer_tile<1>(product, row);
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
