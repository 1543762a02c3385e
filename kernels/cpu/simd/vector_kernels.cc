#include "kernels/cpu/simd/vector_kernels.h"

#include "kernels/cpu/simd/dispatch.h"

// Highway includes this file again for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/vector_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include "kernels/cpu/conv/sliding-inl.h"
#include "kernels/cpu/conv/small_groups-inl.h"
#include "kernels/cpu/conv/window-inl.h"
#include "kernels/cpu/conv/winograd-inl.h"
#include "kernels/cpu/elementwise/elementwise-inl.h"
#include "kernels/cpu/elementwise/library_math-inl.h"
#include "kernels/cpu/elementwise/math-inl.h"
#include "kernels/cpu/gemm/amx_gemm-inl.h"
#include "kernels/cpu/gemm/gemm-inl.h"
#include "kernels/cpu/gemm/short_floats-inl.h"
#include "kernels/cpu/movement/transposition-inl.h"
#include "kernels/cpu/norm/normalization-inl.h"
#include "kernels/cpu/reduce/extremes-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

namespace sardonyx::cpu::HWY_NAMESPACE {

[[maybe_unused]] constexpr VectorKernels kKernels{
    .lanes = kLanes,
    .panel_width = kTileVectors * kLanes,
    .multiply_panel = multiply_panel<FloatProducts>,
    .interleave_rows = interleave_rows,
    .multiply_paired_panel = multiply_paired_panel,
    .round_to_pairs = round_to_pairs,
    .multiply_panel_in_tiles = multiply_panel_in_tiles,
    .round_row_to_pairs = round_row_to_pairs,
    .multiply_half_panel = multiply_half_panel,
    .widen_halves = widen_halves,
    .narrow_to_halves = narrow_to_halves,
    .transform_patch = transform_patch,
    .finish_square = finish_square,
    .add_window_energies = add_window_energies,
    .transform_half_filters = transform_half_filters,
    .convolve_depthwise = convolve_depthwise,
    .slide_depthwise = slide_depthwise,
    .convolve_small_groups = convolve_small_groups,
    .pool_maximum = pool_maximum,
    .pool_sum = pool_sum,
    .apply_unary = apply_unary,
    .apply_binary = apply_binary,
    .apply_unary_to_rows = apply_unary_to_rows,
    .scale_columns = scale_columns,
    .find_extremes = find_extremes,
    .softmax = softmax,
    .softmax_columns = softmax_columns,
    .normalize = normalize,
    .transpose_words = transpose_words,
};

}  // namespace sardonyx::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace sardonyx::cpu {

const VectorKernels& vector_kernels() {
    static const VectorKernels& active =
        active_table(HWY_STATIC_DISPATCH(kKernels), HWY_CHOOSE_AVX2(kKernels), HWY_CHOOSE_AVX3(kKernels));
    return active;
}

}  // namespace sardonyx::cpu
#endif
