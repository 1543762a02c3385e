#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// The inner product of each pair of contiguous float32 rows. The axes in front of them broadcast to the output.
Job inner_products(const Geometry& left, const Geometry& right, const Shape& output);

}  // namespace sardonyx::cuda
