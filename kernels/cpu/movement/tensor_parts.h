#pragma once

#include <span>

#include "core/tensor/shape.h"
#include "sardonyx/tensor.h"

// Cutting and joining whole tensors, of any type. Each result is a new tensor.

namespace sardonyx::cpu {

/// `count` positions of an axis, from `start`.
Tensor cut_out(const Tensor& whole, size_t axis, int64_t start, int64_t count);

/// One position of an axis, without that axis.
Tensor pick_out(const Tensor& whole, size_t axis, int64_t position);

/// Joins at least one tensor along an axis that they have, or along a new one. Throws if their shapes do not fit.
Tensor join(std::span<const Tensor> parts, int64_t axis, bool new_axis);

}  // namespace sardonyx::cpu
