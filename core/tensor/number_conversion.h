#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace sardonyx {

/// The float32 next to `value` whose last bit is set, unless `value` is a float32 itself. Rounding that to a narrower
/// float gives what rounding `value` would, whereas the nearest float32 may fall exactly on a tie.
template <typename From>
float round_to_odd_float(From value) {
    if constexpr (std::is_same_v<From, double>) {
        const auto nearest = static_cast<float>(value);
        if (nearest == value || std::isnan(value)) {
            return nearest;
        }
        const std::uint32_t overshoot = std::abs(nearest) > std::abs(value) ? 1 : 0;
        return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - overshoot) | 1U);
    } else if constexpr (std::is_integral_v<From> && sizeof(From) >= sizeof(float)) {
        const auto bits = static_cast<std::uint64_t>(value);
        const bool negative = std::is_signed_v<From> && static_cast<std::int64_t>(bits) < 0;
        const std::uint64_t magnitude = negative ? 0 - bits : bits;
        const int excess = std::max(64 - std::countl_zero(magnitude) - std::numeric_limits<float>::digits, 0);
        const std::uint64_t kept = magnitude >> excess << excess;
        const auto rounded = static_cast<float>(kept == magnitude ? kept : kept | (std::uint64_t{1} << excess));
        return negative ? -rounded : rounded;
    } else {
        return static_cast<float>(value);
    }
}

/// Converts as ONNX's Cast does. Where C++ leaves the result undefined, NaN becomes 0 and a float beyond 64 bits
/// saturates. A narrower integer then keeps the low bits.
template <typename To, typename From>
To convert_number(From value) {
    if constexpr (std::is_same_v<To, From>) {
        return value;
    } else if constexpr (std::is_class_v<From>) {
        return convert_number<To>(static_cast<float>(value));
    } else if constexpr (std::is_class_v<To>) {
        return To(round_to_odd_float(value));
    } else if constexpr (std::is_same_v<To, bool>) {
        return value != From{0};
    } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
        using Wide = std::conditional_t<std::is_same_v<To, std::uint64_t>, std::uint64_t, std::int64_t>;
        if (value >= static_cast<From>(std::numeric_limits<Wide>::max())) {
            return static_cast<To>(std::numeric_limits<Wide>::max());
        }
        if (value >= From{0}) {
            return static_cast<To>(static_cast<Wide>(value));
        }
        if (value >= static_cast<From>(std::numeric_limits<std::int64_t>::min())) {
            return static_cast<To>(static_cast<std::int64_t>(value));
        }
        return value < From{0} ? static_cast<To>(std::numeric_limits<std::int64_t>::min()) : To{0};
    } else {
        return static_cast<To>(value);
    }
}

}  // namespace sardonyx
