#pragma once

#include <cstdint>

#include "sardonyx/element_type.h"

namespace sardonyx {

enum class Codebook : std::uint8_t {
    /// A weight is `(code - zero point) * scale`. Each column is padded to whole blocks, and a byte's first code
    /// is in its low bits.
    kLinear,

    /// The two 4-bit formats of bitsandbytes. A weight is `table[code] * scale`. Blocks run on from one column
    /// into the next, and a byte's first code is in its high bits.
    kFloat4,
    kNormalFloat4,
};

/// The right operand of a product, quantised in blocks along the depth and stored one column after another.
struct BlockFormat {
    std::int64_t depth = 0;
    std::int64_t columns = 0;
    std::int64_t bits = 0;
    std::int64_t block_size = 0;  ///< A power of two, from 16.
    Codebook codebook = Codebook::kLinear;
    ElementType scale_type = ElementType::kFloat32;

    /// With uint8 they are packed like the codes, and each column's begin a byte.
    ElementType zero_point_type = ElementType::kUInt8;

    bool operator==(const BlockFormat&) const = default;
};

}  // namespace sardonyx
