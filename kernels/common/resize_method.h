#pragma once

#include <cstdint>

namespace sardonyx {

enum class Interpolation : std::uint8_t { kNearest, kLinear, kCubic };

enum class NearestRounding : std::uint8_t { kHalfDown, kHalfUp, kDown, kUp, kUpIfShrinking };

struct ResizeMethod {
    Interpolation interpolation = Interpolation::kNearest;
    NearestRounding rounding = NearestRounding::kHalfDown;
    double cubic_slope = -0.75;
    bool antialias = false;
    bool exclude_outside = false;  ///< Whether taps beyond the input are dropped. Otherwise they read its edge.

    bool operator==(const ResizeMethod&) const = default;
};

/// What a GridSample sees beyond the image.
enum class Surroundings : std::uint8_t { kZeros, kBorder, kReflection };

struct SamplingMethod {
    Interpolation interpolation = Interpolation::kLinear;
    Surroundings surroundings = Surroundings::kZeros;
    bool align_corners = false;
};

}  // namespace sardonyx
