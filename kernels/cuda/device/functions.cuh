#pragma once

#include <cmath>
#include <type_traits>

#include "kernels/common/functions.h"
#include "kernels/cuda/device/indices.cuh"

// The functions that `kernels/common/functions.h` names, for the device.

namespace sardonyx::cuda {

template <typename Number>
SARDONYX_DEVICE bool is_nan(Number value) {
    if constexpr (std::is_floating_point_v<Number>) {
        return std::isnan(value);
    } else {
        return false;
    }
}

/// NaN stays NaN.
template <typename Number>
SARDONYX_DEVICE Number limited(Number value, Number low, Number high) {
    const Number raised = value < low ? low : value;
    return raised > high ? high : raised;
}

template <typename Real>
SARDONYX_DEVICE Real logistic(Real x) {
    return 1 / (1 + std::exp(-x));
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
    constexpr auto kRootOfHalf = static_cast<Real>(0.70710678118654752);
    constexpr auto kTwiceRootOfTwoOverPi = static_cast<Real>(1.5957691216057307);
    switch (function.kind) {
        case UnaryKind::kRelu:
            return x < 0 ? 0 : x;
        case UnaryKind::kClamp:
            return limited(x, alpha, beta);
        case UnaryKind::kLeakyRelu:
            return x < 0 ? alpha * x : x;
        case UnaryKind::kGelu:
            return x / 2 * std::erfc(-x * kRootOfHalf);
        case UnaryKind::kGeluTanh:
            return x * logistic(kTwiceRootOfTwoOverPi * (x + static_cast<Real>(0.044715) * x * x * x));
        case UnaryKind::kSigmoid:
            return logistic(x);
        case UnaryKind::kSwish:
            return x * logistic(alpha * x);
        case UnaryKind::kHardSigmoid:
            return limited<Real>(alpha * x + beta, 0, 1);
        case UnaryKind::kHardSwish:
            return x * limited<Real>((x + 3) / 6, 0, 1);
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

SARDONYX_DEVICE double soft_plus(double x) {
    return (x < 0 ? 0 : x) + std::log1p(std::exp(-std::fabs(x)));
}

SARDONYX_DEVICE double apply_unary(const UnaryFunction& function, double x) {
    const double alpha = function.alpha;
    const double beta = function.beta;
    switch (function.kind) {
        case UnaryKind::kSign:
            return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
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

/// Whether `combine` has the function.
constexpr bool is_common(BinaryKind kind) {
    return kind != BinaryKind::kModulo && kind != BinaryKind::kRemainder && kind != BinaryKind::kPower;
}

/// An integer divisor must not be zero.
template <typename Number>
SARDONYX_DEVICE Number combine(BinaryKind kind, Number left, Number right) {
    // Unsigned integers wrap around.
    using Wrapping = std::conditional_t<std::is_integral_v<Number>, std::uint64_t, Number>;
    const auto a = static_cast<Wrapping>(left);
    const auto b = static_cast<Wrapping>(right);
    switch (kind) {
        case BinaryKind::kAdd:
            return static_cast<Number>(a + b);
        case BinaryKind::kSubtract:
            return static_cast<Number>(a - b);
        case BinaryKind::kMultiply:
            return static_cast<Number>(a * b);
        case BinaryKind::kDivide:
            return std::is_integral_v<Number> && right == -1 ? static_cast<Number>(a * b) : left / right;
        case BinaryKind::kMin:
            return right < left || is_nan(right) ? right : left;
        case BinaryKind::kMax:
            return right > left || is_nan(right) ? right : left;
        default:
            return left < 0 ? static_cast<Number>(a * b) : left;
    }
}

/// Only the functions that keep an integer one.
SARDONYX_DEVICE int64_t apply_unary(const UnaryFunction& function, int64_t x) {
    switch (function.kind) {
        case UnaryKind::kAbs:
            return x < 0 ? combine<int64_t>(BinaryKind::kSubtract, 0, x) : x;
        case UnaryKind::kNegate:
            return combine<int64_t>(BinaryKind::kSubtract, 0, x);
        case UnaryKind::kSign:
            return clamped(x, -1, 1);
        case UnaryKind::kRelu:
            return greatest(x, 0);
        default:
            return x;
    }
}

/// Only floats have powers.
template <typename Number>
SARDONYX_DEVICE Number apply_binary(BinaryKind kind, Number left, Number right) {
    if (is_common(kind)) {
        return combine(kind, left, right);
    }
    Number rest = 0;
    if constexpr (std::is_integral_v<Number>) {
        rest = right == -1 ? 0 : left % right;
    } else if (kind == BinaryKind::kPower) {
        return std::pow(left, right);
    } else {
        rest = std::fmod(left, right);
        rest = kind == BinaryKind::kModulo && rest == 0 ? std::copysign(rest, right) : rest;
    }
    return kind == BinaryKind::kModulo && rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

}  // namespace sardonyx::cuda
