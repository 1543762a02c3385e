#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Group normalisation of a channels-last tensor. Inputs 1 and 2 are the gain and the shift, with `gains` elements: one
/// for each channel, or for each group. The output lies like the input, and may be it.
Job normalize_nhwc_groups(const Geometry& tensor, int64_t groups, int64_t gains, float epsilon);

}  // namespace sardonyx::cuda
