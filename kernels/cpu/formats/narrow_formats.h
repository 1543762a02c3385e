#pragma once

#include <array>
#include <cstdint>

#include "sardonyx/element_type.h"

// The meaning of the bits of the narrow number types.

namespace sardonyx::cpu {

/// How a number becomes a narrow float.
struct NarrowRounding {
    enum class Direction : std::uint8_t { kUp, kDown, kNearest };

    /// Whether a number out of range becomes the end of the range, instead of NaN or an infinity.
    bool saturate = true;

    /// For float8e8m0, which holds powers of two. The other types round to the nearest, and ties to even.
    Direction direction = Direction::kUp;
};

using CodeValues = std::array<float, 256>;

/// The value of each bit pattern of a narrow type.
const CodeValues& code_values(ElementType type);

/// The bit patterns of numbers in a narrow type, in the low bits of a byte each.
void encode_narrow_numbers(const double* numbers, std::int64_t count, ElementType type, NarrowRounding rounding,
                           std::uint8_t* codes);

}  // namespace sardonyx::cpu
