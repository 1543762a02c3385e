#pragma once

#include "core/tensor/geometry.h"
#include "kernels/common/window_axis.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Adds row-major [images, channels * taps, windows] of floats up into row-major images, with up to three spatial axes.
Job fold_columns(const Geometry& images, const Window& window);

}  // namespace sardonyx::cuda
