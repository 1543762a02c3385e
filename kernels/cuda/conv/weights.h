#pragma once

#include "core/tensor/geometry.h"

namespace sardonyx::cuda {

/// The filters of a convolution.
struct Weights {
    Geometry geometry;

    /// They were on the device before the run, so a kernel may read them while the one before it still runs.
    bool are_resident = false;
};

}  // namespace sardonyx::cuda
