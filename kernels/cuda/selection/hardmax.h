#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Gives a row-major output one for the first of the largest floats along an axis, and zero for the others.
Job hardmax(const Geometry& input, size_t axis);

}  // namespace sardonyx::cuda
