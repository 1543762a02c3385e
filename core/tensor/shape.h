#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "core/tensor/axis_vector.h"

namespace sardonyx {

using std::int64_t;
using std::size_t;

using Shape = AxisVector<int64_t>;

/// The distance between neighbours along each axis, in elements. Zero repeats an element; negative runs backwards.
using Strides = AxisVector<int64_t>;

/// The product of the sizes. Throws when one is negative or the product overflows.
int64_t element_count(std::span<const int64_t> shape);

/// Turns an axis that may count from the end into an index. Throws when it is out of range.
size_t normalize_axis(int64_t axis, size_t rank);

/// Written as `[1, 3, 224, 224]`.
std::string to_string(std::span<const int64_t> shape);

}  // namespace sardonyx
