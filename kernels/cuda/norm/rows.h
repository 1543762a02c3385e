#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// For dense floats with rows of the given length. The output may be the input.
Job softmax(const Geometry& tensor, int64_t row_length, bool logarithm);

struct Normalization {
    Geometry tensor;  ///< The output, which is row-major. It may take the place of an input that lies like it.
    size_t axis;      ///< The first of those that are normalised together.
    Geometry data;    ///< Input 0, which broadcasts to the tensor. So do the others, or they have no type and are null.
    Geometry gain;    ///< Input 1.
    Geometry shift;   ///< Input 2.
    Geometry residual;  ///< Input 3, which is added to the data. The second output, if there is one, gets that sum.
    float epsilon;
    bool subtracts_mean;
};

Job normalize(const Normalization& layer);

}  // namespace sardonyx::cuda
