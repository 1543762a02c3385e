#pragma once

namespace sardonyx::cuda {

/// What planning needs to know of a GPU.
struct DeviceTraits {
    int index = 0;
    int multiprocessors = 1;
    int compute_capability = 80;  ///< 90 for 9.0.
};

}  // namespace sardonyx::cuda
