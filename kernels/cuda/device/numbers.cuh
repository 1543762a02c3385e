#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <type_traits>

#include "kernels/cuda/device/indices.cuh"
#include "kernels/cuda/device/packs.cuh"
#include "sardonyx/element_type.h"

// Reading and writing elements whose type is known only at run time. All threads take the same branch, which costs a
// kernel that waits for memory little, and saves compiling it for every type.

namespace sardonyx::cuda {

SARDONYX_DEVICE float widen(ElementType type, std::uint16_t bits) {
    return type == ElementType::kFloat16 ? __half2float(__ushort_as_half(bits))
                                         : __bfloat162float(__ushort_as_bfloat16(bits));
}

SARDONYX_DEVICE std::uint16_t narrow(ElementType type, float value) {
    return type == ElementType::kFloat16 ? __half_as_ushort(__float2half(value))
                                         : __bfloat16_as_ushort(__float2bfloat16(value));
}

SARDONYX_DEVICE float load_float(ElementType type, const void* data, int64_t offset) {
    return type == ElementType::kFloat32 ? static_cast<const float*>(data)[offset]
                                         : widen(type, static_cast<const std::uint16_t*>(data)[offset]);
}

SARDONYX_DEVICE void store_float(ElementType type, void* data, int64_t offset, float value) {
    if (type == ElementType::kFloat32) {
        static_cast<float*>(data)[offset] = value;
    } else {
        static_cast<std::uint16_t*>(data)[offset] = narrow(type, value);
    }
}

/// For int32 and int64.
SARDONYX_DEVICE int64_t load_index(ElementType type, const void* data, int64_t offset) {
    return type == ElementType::kInt64 ? static_cast<const int64_t*>(data)[offset]
                                       : static_cast<const std::int32_t*>(data)[offset];
}

/// An element of a tensor of bool, which may be any byte.
enum class Truth : std::uint8_t {};

/// Calls `visit(std::type_identity<T>())` with the C++ type of a computable type. uint64 passes for int64.
template <typename Visitor>
SARDONYX_DEVICE void with_element_type(ElementType type, const Visitor& visit) {
    switch (type) {
        case ElementType::kFloat32:
            return visit(std::type_identity<float>());
        case ElementType::kFloat16:
            return visit(std::type_identity<__half>());
        case ElementType::kBFloat16:
            return visit(std::type_identity<__nv_bfloat16>());
        case ElementType::kFloat64:
            return visit(std::type_identity<double>());
        case ElementType::kBool:
            return visit(std::type_identity<Truth>());
        case ElementType::kInt8:
            return visit(std::type_identity<std::int8_t>());
        case ElementType::kUInt8:
            return visit(std::type_identity<std::uint8_t>());
        case ElementType::kInt16:
            return visit(std::type_identity<std::int16_t>());
        case ElementType::kUInt16:
            return visit(std::type_identity<std::uint16_t>());
        case ElementType::kInt32:
            return visit(std::type_identity<std::int32_t>());
        case ElementType::kUInt32:
            return visit(std::type_identity<std::uint32_t>());
        default:
            return visit(std::type_identity<int64_t>());
    }
}

/// An element as the float, double or int64 that a kernel computes with.
template <typename Number, typename T>
SARDONYX_DEVICE Number number_of(T element) {
    if constexpr (std::is_same_v<T, Truth>) {
        return element != Truth{} ? 1 : 0;
    } else if constexpr (std::is_arithmetic_v<T>) {
        return static_cast<Number>(element);
    } else {
        return static_cast<Number>(static_cast<float>(element));
    }
}

/// As on the CPU, NaN becomes zero, and a float beyond 64 bits saturates.
template <typename Number>
SARDONYX_DEVICE int64_t to_integer(Number value) {
    if constexpr (std::is_floating_point_v<Number>) {
        if (std::isnan(value)) {
            return 0;
        }
        if (std::fabs(value) >= static_cast<Number>(0x1p63)) {
            return value > 0 ? std::numeric_limits<int64_t>::max() : std::numeric_limits<int64_t>::min();
        }
    }
    return static_cast<int64_t>(value);
}

/// A float that rounds to bfloat16 as `value` would. The nearest one may fall exactly on a tie, so of the two floats
/// around an inexact value it takes the odd one.
SARDONYX_DEVICE float rounded_to_odd(int64_t value) {
    const auto nearest = static_cast<float>(value);
    const int64_t kept = to_integer(nearest);
    const auto bits = bits_as<std::uint32_t>(nearest);
    if (kept == value || bits % 2 != 0) {
        return nearest;
    }
    return bits_as<float>((value > kept) == (value > 0) ? bits + 1 : bits - 1);
}

/// Rounds once. Integers keep their low bits.
template <typename T, typename Number>
SARDONYX_DEVICE T element_of(Number value) {
    if constexpr (std::is_same_v<T, Truth>) {
        return static_cast<Truth>(value != 0 ? 1 : 0);
    } else if constexpr (std::is_integral_v<T>) {
        return static_cast<T>(to_integer(value));
    } else if constexpr (std::is_floating_point_v<T>) {
        return static_cast<T>(value);
    } else if constexpr (std::is_same_v<T, __half> && std::is_same_v<Number, double>) {
        return __double2half(value);
    } else if constexpr (std::is_same_v<T, __half>) {
        return __float2half(static_cast<float>(value));
    } else if constexpr (std::is_same_v<Number, double>) {
        return __double2bfloat16(value);
    } else if constexpr (std::is_integral_v<Number>) {
        return __float2bfloat16(rounded_to_odd(value));
    } else {
        return __float2bfloat16(value);
    }
}

/// An element of no type, which stands for an omitted input, is zero.
template <typename Number>
SARDONYX_DEVICE Number load_number(ElementType type, const void* data, int64_t offset) {
    Number value = 0;
    if (type != ElementType::kUndefined) {
        with_element_type(type, [&]<typename T>(std::type_identity<T>) {
            value = number_of<Number>(static_cast<const T*>(data)[offset]);
        });
    }
    return value;
}

template <typename Number>
SARDONYX_DEVICE void store_number(ElementType type, void* data, int64_t offset, Number value) {
    with_element_type(type,
                      [&]<typename T>(std::type_identity<T>) { static_cast<T*>(data)[offset] = element_of<T>(value); });
}

}  // namespace sardonyx::cuda
