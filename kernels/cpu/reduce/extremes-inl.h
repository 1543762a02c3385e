// The lowest and the highest of some floats.

#if defined(SARDONYX_EXTREMES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_EXTREMES_INL_H
#undef SARDONYX_EXTREMES_INL_H
#else
#define SARDONYX_EXTREMES_INL_H
#endif

#include <limits>

#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

inline Extremes find_extremes(const float* elements, int64_t count) {
    Vector lowest = splat(kInfinity);
    Vector highest = splat(-kInfinity);
    auto has_nan = hn::IsNaN(lowest);
    for_each_vector(count, [&](int64_t index, auto lanes) HWY_ATTR {
        const Vector values = keep_first(load_first(elements + index, lanes), lanes, elements[index]);
        lowest = hn::Min(lowest, values);
        highest = hn::Max(highest, values);
        has_nan = hn::Or(has_nan, hn::IsNaN(values));
    });
    if (!hn::AllFalse(Floats(), has_nan)) {
        return {std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::quiet_NaN()};
    }
    return {smallest_lane(lowest), largest_lane(highest)};
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
