#pragma once

#include "kernels/cuda/device/packs.cuh"

// A run is a few adjacent elements of a token. One that is whole and aligned moves in 16 bytes at a time.

namespace sardonyx::cuda {

constexpr bool is_pack_aligned(std::uintptr_t bytes) {
    return bytes % 16 == 0;
}

/// The lanes from `count` on are zero.
template <int kLanes, typename T>
SARDONYX_DEVICE void load_run(const T* address, int64_t count, float (&values)[kLanes]) {
    if (count >= kLanes && is_pack_aligned(reinterpret_cast<std::uintptr_t>(address))) {
        load_floats(address, values);
        return;
    }
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
        values[lane] = lane < count ? static_cast<float>(address[lane]) : 0;
    }
}

/// To global memory.
template <int kLanes, typename T>
SARDONYX_DEVICE void store_aligned_run(T* address, const float (&values)[kLanes]) {
#pragma unroll
    for (int first = 0; first < kLanes; first += kPackLanes<T>) {
        Pack<T> pack;
#pragma unroll
        for (int lane = 0; lane < kPackLanes<T>; ++lane) {
            pack[lane] = static_cast<T>(values[first + lane]);
        }
        store_whole(reinterpret_cast<uint4*>(address + first), bits_as<uint4>(pack));
    }
}

template <int kLanes, typename T>
SARDONYX_DEVICE void store_run(T* address, int64_t count, const float (&values)[kLanes]) {
    if (count >= kLanes && is_pack_aligned(reinterpret_cast<std::uintptr_t>(address))) {
        store_aligned_run(address, values);
        return;
    }
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
        if (lane < count) {
            address[lane] = static_cast<T>(values[lane]);
        }
    }
}

}  // namespace sardonyx::cuda
