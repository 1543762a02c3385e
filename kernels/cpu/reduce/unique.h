#pragma once

#include "sardonyx/tensor.h"

namespace sardonyx::cpu {

/// Vectors of int64.
struct DistinctSlices {
    Tensor first_positions;
    Tensor inverse;  ///< For each slice of the input, which of the distinct ones it is.
    Tensor occurrences;
};

/// The distinct slices across an axis, in ascending order or else in order of appearance. NaN equals NaN and is above
/// every number.
DistinctSlices find_distinct_slices(const Tensor& tensor, size_t axis, bool ascending);

}  // namespace sardonyx::cpu
