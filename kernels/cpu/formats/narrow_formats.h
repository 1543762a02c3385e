#pragma once

#include <array>
#include <cstdint>

#include "kernels/common/narrow_rounding.h"
#include "sardonyx/element_type.h"

// The meaning of the bits of the narrow number types.

namespace sardonyx::cpu {

using CodeValues = std::array<float, 256>;

/// The value of each bit pattern of a narrow type.
const CodeValues& code_values(ElementType type);

/// The bit patterns of numbers in a narrow type, in the low bits of a byte each.
void encode_narrow_numbers(const double* numbers, std::int64_t count, ElementType type, NarrowRounding rounding,
                           std::uint8_t* codes);

}  // namespace sardonyx::cpu
