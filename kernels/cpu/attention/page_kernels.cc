#include "kernels/cpu/attention/page_kernels.h"

#include "kernels/cpu/simd/dispatch.h"

// Highway includes this file again for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/attention/page_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include "kernels/cpu/attention/pages-inl.h"

namespace sardonyx::cpu::HWY_NAMESPACE {

[[maybe_unused]] constexpr PageKernels kPageKernels{.attend = attend_to_page, .merge = merge_partials};

}  // namespace sardonyx::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace sardonyx::cpu {

const PageKernels& page_kernels() {
    static const PageKernels& active =
        active_table(HWY_STATIC_DISPATCH(kPageKernels), HWY_CHOOSE_AVX2(kPageKernels), HWY_CHOOSE_AVX3(kPageKernels));
    return active;
}

}  // namespace sardonyx::cpu
#endif
