#pragma once

#include <cstdint>

namespace sardonyx {

/// How a number becomes a narrow float.
struct NarrowRounding {
    enum class Direction : std::uint8_t { kUp, kDown, kNearest };

    /// Whether a number out of range becomes the end of the range, instead of NaN or an infinity.
    bool saturate = true;

    /// For float8e8m0, which holds powers of two. The other types round to the nearest, and ties to even.
    Direction direction = Direction::kUp;
};

}  // namespace sardonyx
