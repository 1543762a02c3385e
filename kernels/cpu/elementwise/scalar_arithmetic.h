#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "core/fail.h"

// Arithmetic as ONNX defines it, on single numbers of any type.

namespace sardonyx::cpu {

/// Integers are added and multiplied as unsigned ones, which wrap around.
template <typename T>
auto wrapping(T value) {
    using Unsigned = std::conditional_t<sizeof(T) == sizeof(std::uint64_t), std::uint64_t, std::uint32_t>;
    return static_cast<std::conditional_t<std::is_integral_v<T>, Unsigned, T>>(value);
}

template <typename T>
T negated(T value) {
    return static_cast<T>(-wrapping(value));
}

template <typename T>
bool is_negative(T value) {
    return std::is_signed_v<T> && value < T{};
}

template <typename T>
T magnitude(T value) {
    if constexpr (std::is_floating_point_v<T>) {
        return std::abs(value);
    } else {
        return is_negative(value) ? negated(value) : value;
    }
}

/// Unlike `std::isnan`, this does not turn an integer into a double first.
template <typename T>
bool is_nan(T value) {
    return std::is_floating_point_v<T> && std::isnan(value);
}

template <typename T>
T smaller(T left, T right) {
    return right < left || is_nan(right) ? right : left;
}

template <typename T>
T larger(T left, T right) {
    return right > left || is_nan(right) ? right : left;
}

template <typename T>
T divide(T left, T right) {
    if constexpr (std::is_integral_v<T>) {
        require(right != 0, "the integer {} is divided by zero", left);
        if (std::is_signed_v<T> && right == static_cast<T>(-1)) {
            return negated(left);
        }
    }
    return left / right;
}

template <typename T>
T remainder(T left, T right) {
    if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(wrapping(left) - wrapping(divide(left, right)) * wrapping(right));
    } else {
        return std::fmod(left, right);
    }
}

template <typename T>
T modulo(T left, T right) {
    const T rest = remainder(left, right);
    if (rest == 0) {
        return is_negative(right) ? negated(T{}) : T{};
    }
    return is_negative(rest) != is_negative(right) ? rest + right : rest;
}

template <typename T>
T power(T base, T exponent) {
    if constexpr (std::is_integral_v<T>) {
        const bool has_unit_size = magnitude(base) == 1;
        if (is_negative(exponent) && !has_unit_size) {
            return 0;
        }
        std::uint64_t result = 1;
        for (std::uint64_t factor = wrapping(base), bits = wrapping(exponent); bits != 0;
             factor *= factor, bits >>= 1) {
            result *= (bits & 1) != 0 ? factor : 1;
        }
        return static_cast<T>(result);
    } else {
        return std::pow(base, exponent);
    }
}

}  // namespace sardonyx::cpu
