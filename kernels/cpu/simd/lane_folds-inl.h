// Folds the lanes of many vectors at once.

#if defined(SARDONYX_LANE_FOLDS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_LANE_FOLDS_INL_H
#undef SARDONYX_LANE_FOLDS_INL_H
#else
#define SARDONYX_LANE_FOLDS_INL_H
#endif

#include <algorithm>
#include <array>

#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

/// Returns as few vectors as have a lane for each of these, which is all of its lanes folded. Folding pairs of vectors
/// takes far fewer shuffles than folding each alone.
template <int64_t kLanesOfEach = kLanes, typename AnyVector, size_t kCount, typename Fold>
HWY_INLINE auto fold_lanes_of_each(const std::array<AnyVector, kCount>& vectors, [[maybe_unused]] const Fold& fold) {
    if constexpr (kLanesOfEach == 1) {
        return vectors;
    } else {
#if HWY_TARGET != HWY_SCALAR
        const hn::DFromV<AnyVector> tag;
        std::array<AnyVector, (kCount + 1) / 2> halved;
        HWY_UNROLL(8)
        for (size_t index = 0; index < halved.size(); ++index) {
            const AnyVector low = vectors[2 * index];
            const AnyVector high = vectors[std::min(2 * index + 1, kCount - 1)];
            halved[index] = fold(hn::ConcatEven(tag, high, low), hn::ConcatOdd(tag, high, low));
        }
        return fold_lanes_of_each<kLanesOfEach / 2>(halved, fold);
#endif
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
