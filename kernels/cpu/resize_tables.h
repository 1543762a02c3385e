#pragma once

#include <vector>

#include "core/resize_axis.h"
#include "kernels/cpu/blending.h"

// Which inputs each output along one axis of a Resize reads.

namespace sardonyx::cpu {

enum class NearestRounding : std::uint8_t { kHalfDown, kHalfUp, kDown, kUp, kUpIfShrinking };

struct ResizeMethod {
    Interpolation interpolation = Interpolation::kNearest;
    NearestRounding rounding = NearestRounding::kHalfDown;
    double cubic_slope = -0.75;
    bool antialias = false;
    bool exclude_outside = false;  ///< Whether taps beyond the input are dropped. Otherwise they read its edge.
};

/// For each output, the offset of the nearest input.
std::vector<int64_t> nearest_offsets(const ResizeAxis& axis, NearestRounding rounding, int64_t stride);

/// For each output in turn, equally many weighted offsets.
template <typename T>
std::vector<WeightedOffset<T>> interpolation_terms(const ResizeAxis& axis, const ResizeMethod& method, int64_t stride);

}  // namespace sardonyx::cpu
