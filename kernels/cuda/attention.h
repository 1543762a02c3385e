#pragma once

#include "kernels/cpu/attention/attention.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Softmax(scale * queries x keys + mask) x values, for floats with any strides.
Job attend(const cpu::AttentionShape& shape, const DeviceTraits& device);

/// The operator SkipHiddenValues, given the geometries of its inputs.
Job skip_hidden_values(std::span<const Geometry> inputs, const Geometry& output);

}  // namespace sardonyx::cuda
