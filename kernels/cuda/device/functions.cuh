#pragma once

#include <cmath>
#include <concepts>
#include <numbers>
#include <type_traits>

#include "kernels/common/functions.h"
#include "kernels/cuda/device/binary_functions.cuh"
#include "kernels/cuda/device/indices.cuh"

// The functions that `kernels/common/functions.h` names, for the device.

namespace sardonyx::cuda {

/// NaN stays NaN.
template <typename Number>
SARDONYX_DEVICE Number limited(Number value, Number low, Number high) {
    const Number raised = value < low ? low : value;
    return raised > high ? high : raised;
}

/// Its relative error grows to 1e-5 at the ends of float32's range. A subnormal result is zero.
SARDONYX_DEVICE float fast_exp(float x) {
    return fast_exp2(x * std::numbers::log2e_v<float>);
}

template <typename Real>
SARDONYX_DEVICE Real logistic(Real x) {
    if constexpr (std::is_same_v<Real, float>) {
        return fast_reciprocal(1 + fast_exp(-x));
    } else {
        return 1 / (1 + std::exp(-x));
    }
}

/// The standard normal distribution's share below x.
template <typename Real>
SARDONYX_DEVICE Real normal_distribution(Real x) {
    if constexpr (std::is_same_v<Real, float>) {
        // A weighted minimax fit to the binary logarithm of the tail, which takes a third of erfc's instructions. The
        // absolute error is about 1e-7, and the relative one stays below 1e-5 down to -4. From 13 on the tail is zero.
        const float distance = std::fabs(x);
        float exponent = -6.76463818e-9F;
        exponent = std::fma(exponent, distance, 2.90118862e-7F);
        exponent = std::fma(exponent, distance, -4.95995164e-6F);
        exponent = std::fma(exponent, distance, 4.25897415e-5F);
        exponent = std::fma(exponent, distance, -1.68575425e-4F);
        exponent = std::fma(exponent, distance, -2.16562679e-4F);
        exponent = std::fma(exponent, distance, 7.1925004e-3F);
        exponent = std::fma(exponent, distance, -5.25928065e-2F);
        exponent = std::fma(exponent, distance, -0.459176749F);
        exponent = std::fma(exponent, distance, -1.1511085F);
        const float tail = fast_exp2(std::fma(exponent, distance, -1.0F));
        return x < 0 ? tail : 1 - tail;
    } else {
        return std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2;
    }
}

/// Whether `apply_common` has the function. Those are the ones that networks apply to large tensors.
constexpr bool is_common(UnaryKind kind) {
    using enum UnaryKind;
    for (const UnaryKind common : {kIdentity, kAbs, kNegate, kSquare, kReciprocal, kSqrt, kExp, kTanh, kErf, kSigmoid,
                                   kRelu, kClamp, kLeakyRelu, kHardSigmoid, kHardSwish, kSwish, kGelu, kGeluTanh}) {
        if (kind == common) {
            return true;
        }
    }
    return false;
}

template <typename Real>
SARDONYX_DEVICE Real apply_common(const UnaryFunction& function, Real x) {
    const Real alpha = function.alpha;
    const Real beta = function.beta;
    constexpr Real kSixth = Real{1} / 6;
    constexpr auto kTwiceRootOfTwoOverPi = static_cast<Real>(1.5957691216057307);
    switch (function.kind) {
        case UnaryKind::kRelu:
            return x < 0 ? 0 : x;
        case UnaryKind::kClamp:
            return limited(x, alpha, beta);
        case UnaryKind::kLeakyRelu:
            return x < 0 ? alpha * x : x;
        case UnaryKind::kGelu:
            return x * normal_distribution(x);
        case UnaryKind::kGeluTanh:
            return x * logistic(kTwiceRootOfTwoOverPi * (x + static_cast<Real>(0.044715) * x * x * x));
        case UnaryKind::kSigmoid:
            return logistic(x);
        case UnaryKind::kSwish:
            return x * logistic(alpha * x);
        case UnaryKind::kHardSigmoid:
            return limited<Real>(alpha * x + beta, 0, 1);
        case UnaryKind::kHardSwish:
            return x * limited<Real>((x + 3) * kSixth, 0, 1);
        case UnaryKind::kTanh:
            return std::tanh(x);
        case UnaryKind::kErf:
            return std::erf(x);
        case UnaryKind::kExp:
            return std::exp(x);
        case UnaryKind::kSqrt:
            return std::sqrt(x);
        case UnaryKind::kReciprocal:
            return 1 / x;
        case UnaryKind::kSquare:
            return x * x;
        case UnaryKind::kNegate:
            return -x;
        case UnaryKind::kAbs:
            return std::fabs(x);
        default:
            return x;
    }
}

template <typename Real>
SARDONYX_DEVICE Real soft_plus(Real x) {
    return (x < 0 ? 0 : x) + std::log1p(std::exp(-std::fabs(x)));
}

template <std::floating_point Real>
SARDONYX_DEVICE Real apply_unary(const UnaryFunction& function, Real x) {
    const Real alpha = function.alpha;
    const Real beta = function.beta;
    switch (function.kind) {
        case UnaryKind::kSign:
            return x == 0 || std::isnan(x) ? x : std::copysign(Real{1}, x);
        case UnaryKind::kRound:
            return std::rint(x);
        case UnaryKind::kCeil:
            return std::ceil(x);
        case UnaryKind::kFloor:
            return std::floor(x);
        case UnaryKind::kLog:
            return std::log(x);
        case UnaryKind::kLog1p:
            return std::log1p(x);
        case UnaryKind::kExpm1:
            return std::expm1(x);
        case UnaryKind::kCos:
            return std::cos(x);
        case UnaryKind::kSin:
            return std::sin(x);
        case UnaryKind::kTan:
            return std::tan(x);
        case UnaryKind::kAcos:
            return std::acos(x);
        case UnaryKind::kAsin:
            return std::asin(x);
        case UnaryKind::kAtan:
            return std::atan(x);
        case UnaryKind::kCosh:
            return std::cosh(x);
        case UnaryKind::kSinh:
            return std::sinh(x);
        case UnaryKind::kAcosh:
            return std::acosh(x);
        case UnaryKind::kAsinh:
            return std::asinh(x);
        case UnaryKind::kAtanh:
            return std::atanh(x);
        case UnaryKind::kSelu:
            return beta * (x < 0 ? alpha * std::expm1(x) : x);
        case UnaryKind::kCelu:
            return x < 0 ? alpha * std::expm1(x / alpha) : x;
        case UnaryKind::kSoftplus:
            return soft_plus(x);
        case UnaryKind::kMish:
            return x * std::tanh(soft_plus(x));
        case UnaryKind::kSoftsign:
            return x / (1 + std::fabs(x));
        case UnaryKind::kThresholdedRelu:
            return x > alpha ? x : 0;
        case UnaryKind::kShrink:
            return x < -alpha ? x + beta : (x > alpha ? x - beta : 0);
        default:
            return apply_common(function, x);
    }
}

/// Only the functions that keep an integer one.
SARDONYX_DEVICE int64_t apply_unary(const UnaryFunction& function, int64_t x) {
    switch (function.kind) {
        case UnaryKind::kAbs:
            return x < 0 ? combine<int64_t>(BinaryKind::kSubtract, 0, x) : x;
        case UnaryKind::kNegate:
            return combine<int64_t>(BinaryKind::kSubtract, 0, x);
        case UnaryKind::kSquare:
            return combine(BinaryKind::kMultiply, x, x);
        case UnaryKind::kSign:
            return clamped(x, -1, 1);
        case UnaryKind::kRelu:
            return greatest(x, 0);
        default:
            return x;
    }
}

/// One copy of the rarer functions serves a whole kernel.
template <typename Number>
SARDONYX_DEVICE_CALL Number apply_unary_by_call(UnaryFunction function, Number x) {
    return apply_unary(function, x);
}

}  // namespace sardonyx::cuda
