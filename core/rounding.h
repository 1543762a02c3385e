#pragma once

#include <concepts>
#include <type_traits>

namespace sardonyx {

/// For a dividend that is not negative and a positive divisor.
template <std::integral T>
constexpr T ceil_divide(T dividend, std::type_identity_t<T> divisor) {
    return dividend / divisor + (dividend % divisor != 0 ? 1 : 0);
}

template <std::integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
    return ceil_divide(value, multiple) * multiple;
}

}  // namespace sardonyx
