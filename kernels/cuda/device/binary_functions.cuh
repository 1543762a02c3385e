#pragma once

#include <cmath>
#include <type_traits>

#include "kernels/common/functions.h"
#include "kernels/cuda/device/indices.cuh"

// The functions of two numbers that `kernels/common/functions.h` names, for the device.

namespace sardonyx::cuda {

template <typename Number>
SARDONYX_DEVICE bool is_nan(Number value) {
    if constexpr (std::is_floating_point_v<Number>) {
        return std::isnan(value);
    } else {
        return false;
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

/// It wraps around. A negative exponent gives zero, unless the base is 1 or -1.
SARDONYX_DEVICE int64_t integer_power(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) {
        return 0;
    }
    int64_t result = 1;
    for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits >>= 1) {
        result = (bits & 1) != 0 ? combine(BinaryKind::kMultiply, result, base) : result;
        base = combine(BinaryKind::kMultiply, base, base);
    }
    return result;
}

template <typename Number>
SARDONYX_DEVICE Number apply_binary(BinaryKind kind, Number left, Number right) {
    if (is_common(kind)) {
        return combine(kind, left, right);
    }
    Number rest = 0;
    if constexpr (std::is_integral_v<Number>) {
        if (kind == BinaryKind::kPower) {
            return integer_power(left, right);
        }
        rest = right == -1 ? 0 : left % right;
    } else if (kind == BinaryKind::kPower) {
        return std::pow(left, right);
    } else {
        rest = std::fmod(left, right);
        rest = kind == BinaryKind::kModulo && rest == 0 ? std::copysign(rest, right) : rest;
    }
    return kind == BinaryKind::kModulo && rest != 0 && (rest < 0) != (right < 0) ? rest + right : rest;
}

/// One copy of the rarer functions serves a whole kernel.
template <typename Number>
SARDONYX_DEVICE_CALL Number apply_binary_by_call(BinaryKind kind, Number left, Number right) {
    return apply_binary(kind, left, right);
}

template <BinaryKind kKind, int kCount>
SARDONYX_DEVICE bool combine_if(BinaryKind kind, float (&values)[kCount], const float (&others)[kCount]) {
    if (kind != kKind) {
        return false;
    }
#pragma unroll
    for (int index = 0; index < kCount; ++index) {
        values[index] = combine(kKind, values[index], others[index]);
    }
    return true;
}

/// Combines the values with the others in straight code if the function is one of these, and says whether it was.
template <BinaryKind... kKinds, int kCount>
SARDONYX_DEVICE bool combine_if_among(BinaryKind kind, float (&values)[kCount], const float (&others)[kCount]) {
    return (combine_if<kKinds>(kind, values, others) || ...);
}

}  // namespace sardonyx::cuda
