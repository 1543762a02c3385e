#pragma once

#include "kernels/cuda/device/packs.cuh"

// Packs that may be cut short, misaligned or spread out. They move in one access where they can.

namespace sardonyx::cuda {

template <int kLanes, typename T>
SARDONYX_DEVICE bool is_whole_pack(const T* address, std::int64_t step, int length) {
    return length >= kLanes && step == 1 && reinterpret_cast<std::uintptr_t>(address) % alignof(Pack<T, kLanes>) == 0;
}

/// Reads up to `length` elements that are `step` apart. The other lanes get `filler`.
template <int kLanes, typename T>
SARDONYX_DEVICE Pack<T, kLanes> load_ragged(const T* address, std::int64_t step, int length, T filler = T()) {
    if (is_whole_pack<kLanes>(address, step, length)) {
        return load_pack<kLanes>(address);
    }
    Pack<T, kLanes> pack;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
        pack[lane] = lane < length ? address[lane * step] : filler;
    }
    return pack;
}

template <int kLanes, typename T>
SARDONYX_DEVICE void store_ragged(T* address, std::int64_t step, int length, const Pack<T, kLanes>& pack) {
    if (is_whole_pack<kLanes>(address, step, length)) {
        store_pack(address, pack);
        return;
    }
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
        if (lane < length) {
            address[lane * step] = pack[lane];
        }
    }
}

}  // namespace sardonyx::cuda
