#include "kernels/cpu/quantized/simd/quantized_kernels.h"

#include "kernels/cpu/simd/dispatch.h"

// Highway includes this file again for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/quantized/simd/quantized_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include "kernels/cpu/quantized/simd/integer_gemm-inl.h"
#include "kernels/cpu/quantized/simd/quantization-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

namespace sardonyx::cpu::HWY_NAMESPACE {

[[maybe_unused]] constexpr QuantizedKernels kQuantizedKernels{
    .panel_width = kIntegerPanelWidth,
    .quantize = quantize_numbers,
    .range_with_zero = range_with_zero,
    .interleave = interleave_rows,
    .multiply_panel = multiply_integer_panel,
    .decode_blocks = decode_blocks,
    .dot = dot_with_weights,
};

}  // namespace sardonyx::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace sardonyx::cpu {

const QuantizedKernels& quantized_kernels() {
    static const QuantizedKernels& active = active_table(
        HWY_STATIC_DISPATCH(kQuantizedKernels), HWY_CHOOSE_AVX2(kQuantizedKernels), HWY_CHOOSE_AVX3(kQuantizedKernels));
    return active;
}

}  // namespace sardonyx::cpu
#endif
