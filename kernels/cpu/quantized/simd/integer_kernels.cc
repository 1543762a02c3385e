#include "kernels/cpu/quantized/simd/integer_kernels.h"

#include "kernels/cpu/simd/dispatch.h"

// Highway includes this file again for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized/simd/integer_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include "kernels/cpu/conv/sliding-inl.h"
#include "kernels/cpu/quantized/simd/amx_int8_gemm-inl.h"
#include "kernels/cpu/quantized/simd/byte_window-inl.h"
#include "kernels/cpu/quantized/simd/int8_gemm-inl.h"
#include "kernels/cpu/quantized/simd/quads-inl.h"
#include "kernels/cpu/quantized/simd/requantize-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

namespace sardonyx::cpu::HWY_NAMESPACE {

template <QuadProduct kMethod>
constexpr IntegerKernels kernels_with() {
    return {
        .lanes = kLanes,
        .tile_rows = kByteTileRows,
        .panel_width = kByteTileStrips * kLanes,
        .saturates_pairs = kMethod == QuadProduct::kPairs,
        .multiply_bytes = multiply_bytes<kMethod>,
        .gather_amx_tiles = gather_amx_tiles,
        .multiply_amx_tiles = multiply_amx_tiles,
        .convolve_bytes = convolve_bytes,
        .slide_bytes = slide_bytes,
        .pool_bytes = pool_bytes,
        .quantize_bytes = quantize_bytes,
        .widen_bytes = widen_bytes,
        .combine_bytes = combine_bytes,
    };
}

/// Without VNNI and with it.
[[maybe_unused]] constexpr std::array kIntegerKernels{kernels_with<kPlainQuadProduct>(),
                                                      kernels_with<kBestQuadProduct>()};

}  // namespace sardonyx::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace sardonyx::cpu {

const IntegerKernels& integer_kernels() {
    static const IntegerKernels& active =
        active_table(HWY_STATIC_DISPATCH(kIntegerKernels), HWY_CHOOSE_AVX2(kIntegerKernels),
                     HWY_CHOOSE_AVX3(kIntegerKernels))[has_avx512_vnni() ? 1 : 0];
    return active;
}

}  // namespace sardonyx::cpu
#endif
