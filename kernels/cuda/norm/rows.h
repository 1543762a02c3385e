#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// For dense floats with rows of the given length. The output may be the input.
Job softmax(const Geometry& tensor, int64_t row_length, bool logarithm);

struct Normalization {
    Geometry tensor;  ///< Row-major. The output lies like it, and may be it.
    size_t axis;      ///< The first of those that are normalised together.
    Geometry gain;    ///< Input 1, which broadcasts to the tensor, or has no type and is null.
    Geometry shift;   ///< Input 2, likewise.
    float epsilon;
    bool subtracts_mean;
};

Job normalize(const Normalization& layer);

}  // namespace sardonyx::cuda
