#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace sardonyx {

/// Converts as ONNX's Cast does. Where C++ leaves the result undefined, NaN becomes 0 and a float beyond 64 bits
/// saturates. A narrower integer then keeps the low bits.
template <typename To, typename From>
To convert_number(From value) {
    if constexpr (std::is_same_v<To, From>) {
        return value;
    } else if constexpr (std::is_class_v<From>) {
        return convert_number<To>(static_cast<float>(value));
    } else if constexpr (std::is_class_v<To>) {
        return To(static_cast<float>(value));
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
