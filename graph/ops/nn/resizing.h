#pragma once

#include "graph/inference.h"
#include "kernels/common/resize_axis.h"
#include "kernels/common/resize_method.h"

namespace sardonyx {

constexpr auto names_of(Interpolation /*mode*/) {
    return names({"nearest", "linear", "cubic"});
}

constexpr auto names_of(NearestRounding /*mode*/) {
    return names({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "floor_unless_shrinking"});
}

inline auto fields_of(const ResizeMethod& method) {
    return fields({{"interpolation", method.interpolation},
                   {"rounding", method.rounding},
                   {"cubic_slope", method.cubic_slope},
                   {"antialias", method.antialias},
                   {"exclude_outside", method.exclude_outside}});
}

/// From a position in the output to one in the input.
enum class CoordinateMapping : std::uint8_t {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kTfHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kCrop
};

constexpr auto names_of(CoordinateMapping /*mapping*/) {
    return names({"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn", "align_corners",
                  "asymmetric", "tf_crop_and_resize"});
}

enum class AspectPolicy : std::uint8_t { kStretch, kNotLarger, kNotSmaller };

constexpr auto names_of(AspectPolicy /*policy*/) {
    return names({"stretch", "not_larger", "not_smaller"});
}

struct ResizeParameters {
    ResizeMethod method;
    CoordinateMapping mapping = CoordinateMapping::kHalfPixel;
    AspectPolicy aspect = AspectPolicy::kStretch;
    std::optional<Integers> axes;  ///< Without them, all.
    float extrapolation = 0;       ///< The value outside the input, which only a crop can reach.
};

inline auto fields_of(const ResizeParameters& resize) {
    return fields({{"method", resize.method},
                   {"mapping", resize.mapping},
                   {"aspect", resize.aspect},
                   {"axes", resize.axes},
                   {"extrapolation", resize.extrapolation}});
}

/// Every axis of a Resize in a plan, with its coordinate transformation worked out.
ResizeAxes resolve_resize(const Inference& call);

}  // namespace sardonyx
