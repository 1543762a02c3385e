#pragma once

#include <cstdint>
#include <optional>

#include "sardonyx/element_type.h"

namespace onnx_run {

/// The encoding of a float type of 16 bits or fewer.
struct NarrowFloat {
    /// The bit patterns that are not finite numbers.
    enum class Specials : std::uint8_t {
        kIeee,               ///< The top exponent holds the infinities and NaN.
        kAllOnesIsNan,       ///< Whatever the sign.
        kNegativeZeroIsNan,  ///< The "fnuz" types.
        kNone,
    };

    sardonyx::ElementType type;
    int exponent_bits;
    int mantissa_bits;
    int bias;
    Specials specials;

    /// Null for the other types.
    static const NarrowFloat* of(sardonyx::ElementType type);

    [[nodiscard]] double decode(std::uint64_t bits) const;

    /// Rounds towards zero. `value` must be within the type's range.
    [[nodiscard]] std::uint64_t encode(double value) const;

    /// The bits of the nearest number. Nothing for one beyond the range, or for a NaN or infinity that the type lacks.
    [[nodiscard]] std::optional<std::uint64_t> nearest(double value) const;

    /// The distance from the finite `value` to the next number away from zero: one unit in the last place.
    [[nodiscard]] double spacing_at(double value) const;
};

}  // namespace onnx_run
