#pragma once

#include <cstdint>

#include "sardonyx/element_type.h"

namespace sardonyx {

/// The meaning of the bits of a float type of 16 bits or fewer: a sign, an exponent and a mantissa, with subnormal
/// numbers. float8e8m0 has only the exponent, and so no zero.
struct FloatFormat {
    /// The codes that are not finite numbers.
    enum class Specials : std::uint8_t {
        kIeee,               ///< The top exponent holds the infinities and NaN.
        kAllOnesIsNan,       ///< Whatever the sign.
        kNegativeZeroIsNan,  ///< The "fnuz" types.
        kNone,
    };

    ElementType type;
    int exponent_bits;
    int mantissa_bits;
    int bias;
    Specials specials;

    /// Null for the other types.
    static const FloatFormat* of(ElementType type);

    [[nodiscard]] double decode(std::uint32_t code) const;

    /// Rounds to the nearest, and ties to even. A number beyond the range becomes the end of the range if `saturate` is
    /// set, and otherwise an infinity, NaN or the end of the range, whichever the type has first.
    [[nodiscard]] std::uint32_t encode(double number, bool saturate) const;

    /// The distance from the finite `number` to the next one away from zero: one unit in the last place.
    [[nodiscard]] double spacing_at(double number) const;
};

}  // namespace sardonyx
