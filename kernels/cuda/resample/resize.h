#pragma once

#include "core/tensor/geometry.h"
#include "kernels/common/resize_axis.h"
#include "kernels/common/resize_method.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Of an image that is interpolated, in bytes.
inline constexpr int64_t kImageAlignment = 16;

/// Resizes a tensor of any strides into one that is dense in some layout. The nearest neighbour serves any type, and
/// interpolation floats.
Job resize(const Geometry& input, const Geometry& output, const ResizeAxes& axes, const ResizeMethod& method);

}  // namespace sardonyx::cuda
