#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <random>

#include "sardonyx/element_type.h"

// A stream of random numbers, each a function of its place. A seed gives the same stream on every back end.

namespace sardonyx {

/// The SplitMix64 generator, which can jump to any place.
constexpr std::uint64_t random_bits_at(std::uint64_t place) {
    std::uint64_t bits = (place + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

/// Without a seed, the system provides one.
inline std::uint64_t first_random_place(std::optional<float> seed) {
    if (seed) {
        return random_bits_at(std::bit_cast<std::uint32_t>(*seed));
    }
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
}

/// A uniform fraction has only so many. With more than its type holds, it could round up to one.
constexpr int significant_digits(ElementType type) {
    switch (type) {
        case ElementType::kBFloat16:
            return 8;
        case ElementType::kFloat16:
            return 11;
        case ElementType::kFloat32:
            return 24;
        default:
            return 53;
    }
}

}  // namespace sardonyx
