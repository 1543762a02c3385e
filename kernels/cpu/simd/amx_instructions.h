#pragma once

#include "core/platform/amx.h"

#if defined(__x86_64__)

// They need living `AmxRegisters`. A product keeps a square of sums in registers 0 to 3, two groups of rows in 4 and 5,
// and two strips of weights in 6 and 7.

namespace sardonyx::cpu::amx {

template <int kTile>
inline void clear() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
}

/// `stride` is the bytes from one row to the next.
template <int kTile>
inline void load(const void* source, std::int64_t stride = kAmxRowSize) {
    asm volatile("tileloadd (%1,%2,1), %%tmm%c0" : : "i"(kTile), "r"(source), "r"(stride) : "memory");
}

template <int kTile>
inline void store(void* destination, std::int64_t stride = kAmxRowSize) {
    asm volatile("tilestored %%tmm%c0, (%1,%2,1)" : : "i"(kTile), "r"(destination), "r"(stride) : "memory");
}

/// The rows are unsigned and the weights signed.
template <int kSums, int kRows, int kWeights>
inline void add_byte_product() {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kRows), "i"(kWeights));
}

template <int kSums, int kRows, int kWeights>
inline void add_bfloat16_product() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kRows), "i"(kWeights));
}

inline void clear_square() {
    clear<0>();
    clear<1>();
    clear<2>();
    clear<3>();
}

}  // namespace sardonyx::cpu::amx

#endif
