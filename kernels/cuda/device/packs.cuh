#pragma once

#include <cstring>
#include <type_traits>

#include "kernels/cuda/device/primitives.cuh"
#include "sardonyx/element_type.h"

// Elements whose type is a template argument, and runs of them that one instruction moves.

namespace sardonyx::cuda {

/// Calls `visit.template operator()<T>()` with the C++ type of float32, float16 or bfloat16.
template <typename Visitor>
auto with_float_type(ElementType type, const Visitor& visit) {
    if (type == ElementType::kFloat16) {
        return visit.template operator()<__half>();
    }
    if (type == ElementType::kBFloat16) {
        return visit.template operator()<__nv_bfloat16>();
    }
    return visit.template operator()<float>();
}

template <typename To, typename From>
SARDONYX_DEVICE To bits_as(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(static_cast<void*>(&to), &from, sizeof(To));
    return to;
}

/// How many elements the widest access moves.
template <typename T>
inline constexpr int kPackLanes = 16 / sizeof(T);

template <typename T, int kLanes = kPackLanes<T>>
struct alignas(sizeof(T) * kLanes < 16 ? sizeof(T) * kLanes : 16) Pack {
    T lanes[kLanes];

    SARDONYX_DEVICE T& operator[](int lane) { return lanes[lane]; }
    SARDONYX_DEVICE const T& operator[](int lane) const { return lanes[lane]; }
};

/// Two floats as one word of 16-bit ones.
template <typename T>
SARDONYX_DEVICE std::uint32_t pair_of(float low, float high) {
    if constexpr (std::is_same_v<T, __half>) {
        return bits_as<std::uint32_t>(__floats2half2_rn(low, high));
    } else {
        return bits_as<std::uint32_t>(__floats2bfloat162_rn(low, high));
    }
}

/// The address must be aligned like the pack.
template <int kLanes, typename T>
SARDONYX_DEVICE Pack<T, kLanes> load_pack(const T* address) {
    // As words, because the compiler would move 16-bit floats one by one.
    constexpr int kBytes = sizeof(T) * kLanes;
    using Words = std::conditional_t<kBytes % 4 == 0, Pack<std::uint32_t, (kBytes + 3) / 4>, Pack<T, kLanes>>;
    const Words words = *reinterpret_cast<const Words*>(address);
    return bits_as<Pack<T, kLanes>>(words);
}

template <int kLanes, typename T>
SARDONYX_DEVICE void store_pack(T* address, const Pack<T, kLanes>& pack) {
    constexpr int kBytes = sizeof(T) * kLanes;
    using Words = std::conditional_t<kBytes % 4 == 0, Pack<std::uint32_t, (kBytes + 3) / 4>, Pack<T, kLanes>>;
    *reinterpret_cast<Words*>(address) = bits_as<Words>(pack);
}

template <int kLanes, typename T>
SARDONYX_DEVICE void load_floats(const T* address, float (&values)[kLanes]) {
    const Pack<T, kLanes> pack = load_pack<kLanes>(address);
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
        values[lane] = static_cast<float>(pack[lane]);
    }
}

template <int kLanes, typename T>
SARDONYX_DEVICE void store_floats(T* address, const float (&values)[kLanes]) {
    Pack<T, kLanes> pack;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
        pack[lane] = static_cast<T>(values[lane]);
    }
    store_pack(address, pack);
}

}  // namespace sardonyx::cuda
