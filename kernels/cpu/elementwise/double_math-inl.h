// The functions of float64 that are worth a vector form.

#if defined(SARDONYX_DOUBLE_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_DOUBLE_MATH_INL_H
#undef SARDONYX_DOUBLE_MATH_INL_H
#else
#define SARDONYX_DOUBLE_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <array>

#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

/// The last few elements pass through a whole vector too, so that no result depends on its place.
inline void tanh_of_doubles(const double* input, double* output, int64_t count) {
    const hn::ScalableTag<double> doubles;
    constexpr auto kWidth = static_cast<int64_t>(hn::MaxLanes(hn::ScalableTag<double>()));
    const auto apply = [=](const double* from, double* to) HWY_ATTR {
        const auto x = hn::LoadU(doubles, from);
        hn::StoreU(hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(doubles, x)), doubles, to);
    };
    int64_t done = 0;
    for (; done + kWidth <= count; done += kWidth) {
        apply(input + done, output + done);
    }
    std::array<double, kWidth> rest{};
    std::copy(input + done, input + count, rest.begin());
    apply(rest.data(), rest.data());
    std::copy_n(rest.begin(), count - done, output + done);
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
