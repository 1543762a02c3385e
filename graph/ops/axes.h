#pragma once

#include <bitset>
#include <span>

#include "core/tensor/shape.h"
#include "graph/attributes.h"

namespace sardonyx {

using AxisSet = std::bitset<kMaxRank>;

/// The axes as indices, in the order given. Throws when one is out of range or repeated.
Shape normalize_axes(std::span<const int64_t> axes, size_t rank);

/// An axis may be listed more than once.
AxisSet axis_set(std::span<const int64_t> axes, size_t rank);

/// The numbers from `first` up to but not including `last`.
Integers axis_range(size_t first, size_t last);

/// The permutation of a Transpose, checked.
Shape permutation_of(const Attributes& attributes, size_t rank);

}  // namespace sardonyx
