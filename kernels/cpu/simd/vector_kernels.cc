#include "kernels/cpu/simd/vector_kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>

#include "core/aligned_memory.h"
#include "core/rounding.h"
#include "kernels/cpu/simd/amx_instructions.h"
#include "kernels/cpu/simd/dispatch.h"

// Highway includes this file again for each instruction set. The `-inl.h` files therefore have no guards, and each
// relies on those before it.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/vector_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/math-inl.h"
#include "kernels/cpu/simd/library_math-inl.h"
#include "kernels/cpu/simd/elementwise-inl.h"
#include "kernels/cpu/simd/normalization-inl.h"
#include "kernels/cpu/simd/product-inl.h"
#include "kernels/cpu/simd/short_floats-inl.h"
#include "kernels/cpu/simd/amx_pair_product-inl.h"
#include "kernels/cpu/simd/attention-inl.h"
#include "kernels/cpu/simd/online_softmax-inl.h"
#include "kernels/cpu/simd/transposition-inl.h"
#include "kernels/cpu/simd/sliding-inl.h"
#include "kernels/cpu/simd/window-inl.h"
#include "kernels/cpu/simd/small_groups-inl.h"
#include "kernels/cpu/simd/winograd-inl.h"
HWY_AFTER_NAMESPACE();
// clang-format on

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
    .score_keys = score_keys,
    .weigh_values = weigh_values,
    .continue_softmax = continue_softmax,
    .divide_columns = divide_columns,
    .find_extremes = find_extremes,
    .softmax = softmax,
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
