#include "kernels/cpu/attention/attention_kernels.h"

#include "kernels/cpu/simd/dispatch.h"

// Highway includes this file again for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention/attention_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include "kernels/cpu/attention/rows-inl.h"
#include "kernels/cpu/attention/tiles-inl.h"

namespace sardonyx::cpu::HWY_NAMESPACE {

[[maybe_unused]] constexpr AttentionKernels kAttentionKernels{
    .reads_halves = kReadsHalves,
    .score_keys = score_tokens,
    .weigh_values = weigh_tokens,
    .continue_row = continue_row,
    .continue_tile = continue_tile,
    .divide_tile = divide_tile,
    .spread = spread_over_tile,
    .penalize_outside = penalize_outside,
    .trim = trim_tile,
    .squash = squash,
    .largest_magnitude = largest_magnitude,
};

}  // namespace sardonyx::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace sardonyx::cpu {

const AttentionKernels& attention_kernels() {
    static const AttentionKernels& active = active_table(
        HWY_STATIC_DISPATCH(kAttentionKernels), HWY_CHOOSE_AVX2(kAttentionKernels), HWY_CHOOSE_AVX3(kAttentionKernels));
    return active;
}

}  // namespace sardonyx::cpu
#endif
