// Functions that Highway has, made to take every argument. Its portable forms are no faster than the C library's, and
// some lose the sign of a zero, so only real vectors come here.

#if defined(SARDONYX_LIBRARY_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_LIBRARY_MATH_INL_H
#undef SARDONYX_LIBRARY_MATH_INL_H
#else
#define SARDONYX_LIBRARY_MATH_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include <array>
#include <cmath>

#include "kernels/common/functions.h"
#include "kernels/cpu/elementwise/math-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

constexpr bool kHasLibraryMath = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

using ScalarFunction = float (*)(float);

HWY_NOINLINE inline Vector redo_lanes_beyond(float limit, Vector arguments, Vector results, ScalarFunction function) {
    std::array<float, kLanes> argument_lanes;
    std::array<float, kLanes> result_lanes;
    store(arguments, argument_lanes.data());
    store(results, result_lanes.data());
    for (int64_t lane = 0; lane < kLanes; ++lane) {
        if (!(std::abs(argument_lanes[lane]) <= limit)) {
            result_lanes[lane] = function(argument_lanes[lane]);
        }
    }
    return load(result_lanes.data());
}

/// `results` where the size of the argument is at most `limit`. The other lanes, and NaN, go through `function`.
HWY_INLINE Vector valid_up_to(float limit, Vector arguments, Vector results, ScalarFunction function) {
    const bool is_valid = hn::AllTrue(Floats(), hn::Abs(arguments) <= splat(limit));
    return is_valid ? results : redo_lanes_beyond(limit, arguments, results, function);
}

constexpr float kLargestVectorAngle = 39000;

HWY_INLINE Vector sin(Vector x) {
    const Vector near = clamped(hn::Sin(Floats(), x), -1, 1);
    return valid_up_to(kLargestVectorAngle, x, near, [](float angle) { return std::sin(angle); });
}

HWY_INLINE Vector cos(Vector x) {
    const Vector near = clamped(hn::Cos(Floats(), x), -1, 1);
    return valid_up_to(kLargestVectorAngle, x, near, [](float angle) { return std::cos(angle); });
}

HWY_INLINE Vector asin(Vector x) {
    return valid_up_to(1, x, hn::Asin(Floats(), x), [](float sine) { return std::asin(sine); });
}

HWY_INLINE Vector acos(Vector x) {
    return valid_up_to(1, x, hn::Acos(Floats(), x), [](float cosine) { return std::acos(cosine); });
}

HWY_INLINE Vector expm1(Vector x) {
    constexpr float kLargestExponent = 88;
    const Vector near = hn::CopySign(hn::Expm1(Floats(), clamped(x, -kLargestExponent, kLargestExponent)), x);
    return valid_up_to(kLargestExponent, x, near, [](float exponent) { return std::expm1(exponent); });
}

HWY_INLINE Vector log(Vector x) {
    const auto is_inside = hn::And(x >= splat(std::numeric_limits<float>::min()), x < splat(kInfinity));
    const Vector near = hn::Log(Floats(), x);
    if (hn::AllTrue(Floats(), is_inside)) {
        return near;
    }
    return hn::IfThenElse(is_inside, near, redo_lanes_beyond(-1, x, x, [](float term) { return std::log(term); }));
}

HWY_INLINE Vector log1p(Vector x) {
    constexpr float kLargestArgument = 1e37F;
    const auto is_inside = hn::And(x > splat(-1), x <= splat(kLargestArgument));
    const Vector near = hn::Log1p(Floats(), x);
    if (hn::AllTrue(Floats(), is_inside)) {
        return near;
    }
    return hn::IfThenElse(is_inside, near, redo_lanes_beyond(0, x, x, [](float term) { return std::log1p(term); }));
}

/// `x` where it is not negative, and elsewhere `factor * (exp(exponent) - 1)`.
HWY_INLINE Vector exponential_below_zero(Vector x, Vector exponent, float factor) {
    constexpr float kLargestExponent = 104;
    const Vector tail = splat(factor) * hn::Expm1(Floats(), at_most(exponent, splat(kLargestExponent)));
    return hn::IfThenElse(x < splat(0), tail, x);
}

HWY_INLINE Vector softplus(Vector x) {
    return at_least(x, splat(0)) + hn::Log1p(Floats(), exp(hn::Neg(hn::Abs(x))));
}

/// x * tanh(log(1 + exp(x))) with a single exponential.
HWY_INLINE Vector mish(Vector x) {
    constexpr float kSaturation = 20;
    const Vector power = exp(at_most(x, splat(kSaturation)));
    const Vector numerator = power * (power + splat(2));
    return x * (numerator / (numerator + splat(2)));
}

/// Calls `visit` with the vector form of a function, if it is one of these.
template <typename Visitor>
HWY_INLINE bool visit_library_unary(const UnaryFunction& function, const Visitor& visit) {
    const float alpha = function.alpha;
    const float beta = function.beta;
    switch (function.kind) {
        case UnaryKind::kFloor:
            return visit([](Vector x) HWY_ATTR { return hn::Floor(x); });
        case UnaryKind::kCeil:
            return visit([](Vector x) HWY_ATTR { return hn::Ceil(x); });
        case UnaryKind::kRound:
            return visit([](Vector x) HWY_ATTR { return hn::Round(x); });
        case UnaryKind::kExpm1:
            return visit([](Vector x) HWY_ATTR { return expm1(x); });
        case UnaryKind::kLog:
            return visit([](Vector x) HWY_ATTR { return log(x); });
        case UnaryKind::kLog1p:
            return visit([](Vector x) HWY_ATTR { return log1p(x); });
        case UnaryKind::kSin:
            return visit([](Vector x) HWY_ATTR { return sin(x); });
        case UnaryKind::kCos:
            return visit([](Vector x) HWY_ATTR { return cos(x); });
        case UnaryKind::kAsin:
            return visit([](Vector x) HWY_ATTR { return asin(x); });
        case UnaryKind::kAcos:
            return visit([](Vector x) HWY_ATTR { return acos(x); });
        case UnaryKind::kAtan:
            return visit([](Vector x) HWY_ATTR { return hn::Atan(Floats(), x); });
        case UnaryKind::kSelu:
            return visit([=](Vector x) HWY_ATTR { return splat(beta) * exponential_below_zero(x, x, alpha); });
        case UnaryKind::kCelu:
            return visit([=](Vector x) HWY_ATTR { return exponential_below_zero(x, x / splat(alpha), alpha); });
        case UnaryKind::kSoftplus:
            return visit([](Vector x) HWY_ATTR { return softplus(x); });
        case UnaryKind::kMish:
            return visit([](Vector x) HWY_ATTR { return mish(x); });
        default:
            return false;
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
