#pragma once

#include <cmath>

#include "core/tensor/element_traits.h"
#include "kernels/common/elementwise_program.h"
#include "kernels/cuda/device/indices.cuh"
#include "kernels/cuda/device/packs.cuh"

// Integer codes, which are rounded as on the CPU.

namespace sardonyx::cuda {

/// An integer type of up to 16 bits.
struct CodeType {
    int bits = 8;
    bool is_signed = false;

    static CodeType of(ElementType type) {
        using enum ElementType;
        return {static_cast<int>(bit_width(type)), type == kInt2 || type == kInt4 || type == kInt8 || type == kInt16};
    }

    [[nodiscard]] constexpr int lowest() const { return is_signed ? -(1 << (bits - 1)) : 0; }
    [[nodiscard]] constexpr int highest() const { return lowest() + (1 << bits) - 1; }

    /// The code that lies in memory as these bits.
    [[nodiscard]] constexpr int value_of(unsigned stored) const {
        return static_cast<int>(stored ^ -lowest()) + lowest();
    }
};

/// Rounds numbers that are in units of the scale to the nearest, ties to even, adds the zero point and saturates. NaN
/// gives the lowest code.
struct CodeRounding {
    float low = 0;
    float high = 0;
    int zero_point = 0;

    static constexpr CodeRounding to(const CodeType& type, int zero_point) {
        return {static_cast<float>(type.lowest() - zero_point), static_cast<float>(type.highest() - zero_point),
                zero_point};
    }

    static CodeRounding to(const LinearCoding& coding) { return to(CodeType::of(coding.type), coding.zero_point); }

    /// The code is in the low 16 bits.
    [[nodiscard]] SARDONYX_DEVICE std::uint32_t encode(float units) const {
        // Adding this leaves an integer in the low bits, at several times the rate of a conversion.
        constexpr float kIntegerShift = 0x1.8p23F;
        return bits_as<std::uint32_t>(std::fmin(std::fmax(units, low), high) + kIntegerShift) + zero_point;
    }
};

}  // namespace sardonyx::cuda
