#pragma once

#include "graph/inference.h"
#include "kernels/common/resize_axis.h"

namespace sardonyx {

/// A `nearest_mode` for the opsets before 11, which round up along an axis that shrinks and down along any other.
inline constexpr std::string_view kLegacyNearestMode = "floor_unless_shrinking";

/// Every axis of a Resize in a plan, with its coordinate transformation worked out.
ResizeAxes resolve_resize(const Inference& call);

}  // namespace sardonyx
