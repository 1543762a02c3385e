#pragma once

#include <concepts>

#include "core/fail.h"

namespace sardonyx {

// Arithmetic for sizes that a model or a caller supplies.

template <std::integral T>
T checked_multiply(T left, T right) {
    T product = 0;
    const bool overflowed = __builtin_mul_overflow(left, right, &product);
    require(!overflowed, "a size is too large: {} times {} overflows", left, right);
    return product;
}

template <std::integral T>
T checked_add(T left, T right) {
    T sum = 0;
    const bool overflowed = __builtin_add_overflow(left, right, &sum);
    require(!overflowed, "a size is too large: {} plus {} overflows", left, right);
    return sum;
}

}  // namespace sardonyx
