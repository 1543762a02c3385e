#include "kernels/cpu/quantized/simd/block_kernels.h"

#include "kernels/cpu/simd/dispatch.h"

// Highway includes this file again for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized/simd/block_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include "kernels/cpu/quantized/simd/block_codes-inl.h"
#include "kernels/cpu/quantized/simd/block_numbers-inl.h"

namespace sardonyx::cpu::HWY_NAMESPACE {

template <QuadProduct kMethod>
constexpr BlockKernels block_kernels_with() {
    return {
        .lanes = kLanes,
        .tile_strips = kTileStrips,
        .code_tile_rows = kCodeTileRows,
        .number_tile_rows = kPanelTileRows,
        .panel_size = kPanelSize,
        .quantize_chunks = quantize_chunks,
        .multiply_codes = multiply_codes<kMethod>,
        .multiply_numbers = multiply_numbers,
    };
}

/// Without VNNI and with it.
[[maybe_unused]] constexpr std::array kBlockKernels{block_kernels_with<kPlainQuadProduct>(),
                                                    block_kernels_with<kBestQuadProduct>()};

}  // namespace sardonyx::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace sardonyx::cpu {

const BlockKernels& block_kernels() {
    static const BlockKernels& active = active_table(HWY_STATIC_DISPATCH(kBlockKernels), HWY_CHOOSE_AVX2(kBlockKernels),
                                                     HWY_CHOOSE_AVX3(kBlockKernels))[has_avx512_vnni() ? 1 : 0];
    return active;
}

}  // namespace sardonyx::cpu
#endif
