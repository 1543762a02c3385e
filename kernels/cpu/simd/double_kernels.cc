#include "kernels/cpu/simd/double_kernels.h"

#include "kernels/cpu/simd/dispatch.h"

// Highway includes this file again for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/double_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include "kernels/cpu/elementwise/double_math-inl.h"
#include "kernels/cpu/gemm/unpacked_gemm-inl.h"

namespace sardonyx::cpu::HWY_NAMESPACE {

[[maybe_unused]] constexpr DoubleKernels kDoubles{
    .multiply = UnpackedGemm<double, false>::run,
    .double_distances = UnpackedGemm<double, true>::run,
    .float_distances = UnpackedGemm<float, true>::run,
    .tanh = tanh_of_doubles,
};

}  // namespace sardonyx::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace sardonyx::cpu {

const DoubleKernels& double_kernels() {
    static const DoubleKernels& active =
        active_table(HWY_STATIC_DISPATCH(kDoubles), HWY_CHOOSE_AVX2(kDoubles), HWY_CHOOSE_AVX3(kDoubles));
    return active;
}

}  // namespace sardonyx::cpu
#endif
