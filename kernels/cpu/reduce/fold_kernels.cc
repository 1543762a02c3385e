#include "kernels/cpu/reduce/fold_kernels.h"

#include "kernels/cpu/simd/dispatch.h"

// Highway includes this file again for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/reduce/fold_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

#include "kernels/cpu/reduce/fold-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

namespace sardonyx::cpu::HWY_NAMESPACE {

[[maybe_unused]] constexpr FoldKernels kFolds{
    .fold_rows = fold_rows,
    .fold_columns = fold_columns,
    .inner_product = inner_product,
    .multiply_row = multiply_row,
    .sum_weighted_rows = sum_weighted_rows,
    .find_equal = find_equal,
    .find_beyond = find_beyond,
};

}  // namespace sardonyx::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace sardonyx::cpu {

const FoldKernels& fold_kernels() {
    static const FoldKernels& active =
        active_table(HWY_STATIC_DISPATCH(kFolds), HWY_CHOOSE_AVX2(kFolds), HWY_CHOOSE_AVX3(kFolds));
    return active;
}

}  // namespace sardonyx::cpu
#endif
