#pragma once

#include "kernels/common/attention_shape.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Of keys and values that have been joined to any past. The elements of each token are adjacent, and all other strides
/// are free.
Job attend(const AttentionShape& shape, const DeviceTraits& device);

}  // namespace sardonyx::cuda
