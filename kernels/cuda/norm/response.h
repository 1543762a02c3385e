#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Divides by `(bias + alpha * mean) ^ beta`, where the mean is that of the squares in a window of channels. The input
/// and the output are floats, and channels-last.
Job normalize_responses(const Geometry& tensor, int64_t window, float alpha, float beta, float bias);

}  // namespace sardonyx::cuda
