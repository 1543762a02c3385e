#pragma once

#include <bit>
#include <limits>

#include "kernels/cuda/device/primitives.cuh"
#include "kernels/cuda/queue.h"

// Arithmetic on indices, and the report of one that is wrong.

namespace sardonyx::cuda {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The standard forms take references, which device code cannot have to a constant.
template <typename Left, typename Right>
constexpr std::common_type_t<Left, Right> least(Left left, Right right) {
    return left < right ? left : right;
}

template <typename Left, typename Right>
constexpr std::common_type_t<Left, Right> greatest(Left left, Right right) {
    return left > right ? left : right;
}

template <typename Value, typename Low, typename High>
constexpr auto clamped(Value value, Low low, High high) {
    return least(greatest(value, low), high);
}

/// Divides numbers below 2^31 with a product and a shift, after Granlund and Montgomery.
class Divisor {
public:
    Divisor() = default;

    /// From 1 to 2^31.
    explicit Divisor(int64_t value)
        : value_(static_cast<std::uint32_t>(value)),
          shift_(static_cast<std::uint32_t>(std::bit_width(value_ - 1))),
          magic_(static_cast<std::uint32_t>((((std::uint64_t{1} << shift_) - value_) << 32) / value_ + 1)) {}

    [[nodiscard]] constexpr std::uint32_t value() const { return value_; }

    [[nodiscard]] SARDONYX_DEVICE std::uint32_t quotient(std::uint32_t number) const {
        return (static_cast<std::uint32_t>(std::uint64_t{number} * magic_ >> 32) + number) >> shift_;
    }

    /// Takes the coordinate along an axis of this size off a flat index, which then counts the axes outside it.
    SARDONYX_DEVICE std::uint32_t take_coordinate(std::uint32_t& index) const {
        const std::uint32_t outer = quotient(index);
        const std::uint32_t coordinate = index - outer * value_;
        index = outer;
        return coordinate;
    }

private:
    std::uint32_t value_ = 1;
    std::uint32_t shift_ = 0;
    std::uint32_t magic_ = 1;
};

/// The same for an index of any size.
SARDONYX_DEVICE int64_t take_coordinate(int64_t& index, int64_t size) {
    // Division is several times as quick in 32 bits.
    const bool is_small = ((index | size) >> 32) == 0;
    const int64_t outer =
        is_small ? static_cast<std::uint32_t>(index) / static_cast<std::uint32_t>(size) : index / size;
    const int64_t coordinate = index - outer * size;
    index = outer;
    return coordinate;
}

SARDONYX_DEVICE void raise_atomically(int64_t& value, int64_t floor) {
    atomic_max(reinterpret_cast<long long*>(&value), static_cast<long long>(floor));
}

SARDONYX_DEVICE void report(const Addresses& at, Fault fault, int64_t cause) {
    constexpr int64_t kLargest = (int64_t{1} << (63 - kFaultBits)) - 1;
    *at.fault = clamped(cause, -kLargest, kLargest) * (1 << kFaultBits) + static_cast<int64_t>(fault);
}

}  // namespace sardonyx::cuda
