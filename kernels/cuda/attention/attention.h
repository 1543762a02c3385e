#pragma once

#include "kernels/common/attention_shape.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Attention without a past, for floats with any strides.
Job attend(const AttentionShape& shape, const DeviceTraits& device);

}  // namespace sardonyx::cuda
