#pragma once

// The host form of `kernels/cuda/device/primitives.cuh`. It is included ahead of kernels that are compiled as C++.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <typeinfo>
#include <utility>

#include "kernels/cuda/device/primitives.cuh"
#include "tests/providers/cuda/host_form/tensor_cores.h"
#include "tests/providers/cuda/host_form/threads.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, modernize-avoid-c-arrays)
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __grid_constant__
#define __grid_constant__
#define SARDONYX_DEVICE inline
#define SARDONYX_DEVICE_CALL inline

namespace sardonyx::host_form {

template <typename Kernel>
std::function<void()> bind(void (*function)(Kernel, cuda::Addresses), void** arguments) {
    return [function, kernel = *static_cast<const Kernel*>(arguments[0]),
            addresses = *static_cast<const cuda::Addresses*>(arguments[1])] { function(kernel, addresses); };
}

template <typename Kernel>
const char* name_of(void (* /*function*/)(Kernel, cuda::Addresses)) {
    return typeid(Kernel).name();
}

template <typename Number>
struct Shuffle {
    Number given;
    int source;
    Number taken;

    static void exchange(const Lanes& lanes) {
        for (void* const lane : lanes) {
            if (auto* const own = static_cast<Shuffle*>(lane)) {
                if (lanes[own->source] == nullptr) {
                    throw KernelError("a shuffle reads a lane that has returned");
                }
                own->taken = static_cast<const Shuffle*>(lanes[own->source])->given;
            }
        }
    }
};

inline void exchange_votes(const Lanes& lanes) {
    std::uint32_t votes = 0;
    for (const void* const lane : lanes) {
        votes |= lane != nullptr ? *static_cast<const std::uint32_t*>(lane) : 0;
    }
    for (void* const lane : lanes) {
        if (lane != nullptr) {
            *static_cast<std::uint32_t*>(lane) = votes;
        }
    }
}

inline float flushed(float x) {
    return std::fabs(x) < std::numeric_limits<float>::min() ? std::copysign(0.0F, x) : x;
}

}  // namespace sardonyx::host_form

namespace sardonyx::cuda {

template <auto kFunction, int kMaxThreads>
const void* function_address() {
    static const host_form::Function kHostForm{[](void** arguments) { return host_form::bind(kFunction, arguments); },
                                               kMaxThreads, host_form::name_of(kFunction)};
    return &kHostForm;
}

template <typename T>
T& static_shared() {
    static char key = 0;
    return *reinterpret_cast<T*>(host_form::static_memory(&key, sizeof(T)));
}

template <typename T>
T* dynamic_shared() {
    return reinterpret_cast<T*>(host_form::dynamic_memory());
}

inline void barrier() {
    host_form::wait_for_block();
}

template <typename Number>
Number shuffle(Number value, int lane) {
    static_assert(std::is_arithmetic_v<Number> && sizeof(Number) >= 4);
    host_form::Shuffle<Number> own{value, lane & (kWarpSize - 1), value};
    host_form::wait_for_warp(host_form::Shuffle<Number>::exchange, &own);
    return own.taken;
}

template <typename Number>
Number shuffle_xor(Number value, int distance) {
    return shuffle(value, host_form::lane() ^ distance);
}

inline std::uint32_t ballot(bool vote) {
    std::uint32_t votes = vote ? 1U << host_form::lane() : 0;
    host_form::wait_for_warp(host_form::exchange_votes, &votes);
    return votes;
}

inline void copy_async(void* shared, const void* global, bool is_valid = true) {
    host_form::start_copy(shared, is_valid ? global : nullptr);
}

inline void commit_copies() {
    host_form::end_copy_group();
}

template <int kPending = 0>
void wait_for_copies() {
    host_form::finish_copy_groups(kPending);
}

template <bool kTransposed = false>
void load_matrices(std::uint32_t (&to)[4], const void* row) {
    host_form::load_matrices(to, row, kTransposed);
}

template <typename Element>
void mma(float (&sums)[4], const std::uint32_t (&left)[4], std::uint32_t right_low, std::uint32_t right_high) {
    using enum host_form::Factors;
    constexpr auto kNarrow = std::is_same_v<Element, __half> ? kFloat16 : kBFloat16;
    host_form::multiply(std::is_same_v<Element, Tf32> ? kTf32 : kNarrow, sums, left, right_low, right_high);
}

inline void mma(std::int32_t (&sums)[4], const std::uint32_t (&left)[4], std::uint32_t right_low,
                std::uint32_t right_high) {
    host_form::multiply(host_form::Factors::kInt8, sums, left, right_low, right_high);
}

inline std::int32_t dp4a(std::uint32_t left, std::uint32_t right, std::int32_t sum) {
    for (int shift = 0; shift < 32; shift += 8) {
        sum += static_cast<std::int8_t>(left >> shift) * static_cast<std::int8_t>(right >> shift);
    }
    return sum;
}

inline std::uint32_t permute_bytes(std::uint32_t low, std::uint32_t high, std::uint32_t choice) {
    const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
    std::uint32_t result = 0;
    for (int place = 0; place < 4; ++place) {
        result |= static_cast<std::uint32_t>(bytes >> 8 * (choice >> 4 * place & 7) & 0xFF) << 8 * place;
    }
    return result;
}

inline float fast_exp2(float x) {
    return host_form::flushed(std::exp2(x));
}

inline float fast_reciprocal(float x) {
    return host_form::flushed(1 / host_form::flushed(x));
}

inline float rounded_product(float left, float right) {
    return left * right;
}

template <typename Word>
Word load_streaming(const Word* address) {
    return *address;
}

inline void store_whole(uint4* address, uint4 value) {
    *address = value;
}

template <typename Integer>
Integer atomic_add(Integer* address, Integer value) {
    return std::exchange(*address, *address + value);
}

template <typename Integer>
Integer atomic_max(Integer* address, Integer value) {
    return std::exchange(*address, std::max(*address, value));
}

inline void let_next_kernel_start() {}

inline void wait_for_earlier_kernels() {
    host_form::note_wait_for_earlier_kernels();
}

}  // namespace sardonyx::cuda
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, modernize-avoid-c-arrays)
