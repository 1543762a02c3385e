#pragma once

#include "graph/ops/nn/resizing.h"
#include "graph/parameters.h"

namespace sardonyx {

constexpr auto names_of(Surroundings /*mode*/) {
    return names({"zeros", "border", "reflection"});
}

/// The parameters of GridSample.
inline auto fields_of(const SamplingMethod& method) {
    return fields({{"interpolation", method.interpolation},
                   {"surroundings", method.surroundings},
                   {"align_corners", method.align_corners}});
}

struct AffineGridParameters {
    bool align_corners = false;
};

inline auto fields_of(const AffineGridParameters& grid) {
    return fields({{"align_corners", grid.align_corners}});
}

enum class RoiCoordinates : std::uint8_t { kHalfPixel, kOutputHalfPixel };

constexpr auto names_of(RoiCoordinates /*mode*/) {
    return names({"half_pixel", "output_half_pixel"});
}

enum class RoiPooling : std::uint8_t { kAverage, kMaximum };

constexpr auto names_of(RoiPooling /*mode*/) {
    return names({"avg", "max"});
}

/// Of RoiAlign and MaxRoiPool.
struct RoiParameters {
    int64_t height = 1;
    int64_t width = 1;
    float scale = 1;  ///< From the coordinates of a region to those of the image.

    // Only for RoiAlign.
    int64_t sampling_ratio = 0;
    RoiCoordinates coordinates = RoiCoordinates::kHalfPixel;
    RoiPooling pooling = RoiPooling::kAverage;
};

inline auto fields_of(const RoiParameters& roi) {
    return fields({{"height", roi.height},
                   {"width", roi.width},
                   {"scale", roi.scale},
                   {"sampling_ratio", roi.sampling_ratio},
                   {"coordinates", roi.coordinates},
                   {"pooling", roi.pooling}});
}

struct BoxSuppressionParameters {
    bool centered = false;  ///< Whether a box is a centre and a size. Otherwise it is two corners.
};

inline auto fields_of(const BoxSuppressionParameters& suppression) {
    return fields({{"centered", suppression.centered}});
}

}  // namespace sardonyx
