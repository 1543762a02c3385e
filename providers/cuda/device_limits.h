#pragma once

#include "kernels/cuda/device_traits.h"
#include "providers/accelerator.h"

namespace sardonyx::cuda {

/// The peaks of the data sheet, for dense operands, from the device's clocks and the widths of its generation.
DeviceLimits limits_of(const DeviceTraits& device, bool use_tf32);

}  // namespace sardonyx::cuda
