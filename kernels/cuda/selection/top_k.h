#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Picks the `count` largest or smallest elements along an axis of a row-major tensor, best first. Of equal ones the
/// earlier is better, and NaN is above every number. The second output, which may be left off, gets their positions.
Job top_k(const Geometry& input, size_t axis, int64_t count, bool largest);

}  // namespace sardonyx::cuda
