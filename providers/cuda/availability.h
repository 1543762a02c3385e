#pragma once

#include "kernels/cuda/device_traits.h"

// Whether a GPU can be used. Each function throws `kProviderUnavailable`, with the cause and the cure, if not.

namespace sardonyx::cuda {

/// Asks only what the driver answers without starting CUDA, which a process could not use again after a fork.
void foresee_device();

DeviceTraits find_device(int index);

/// Loads a kernel, and returns the compute capability that its code was compiled for, which may be below the device's.
int probe_kernels(const DeviceTraits& device);

void require_matching_cudnn();

}  // namespace sardonyx::cuda
