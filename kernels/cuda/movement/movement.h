#pragma once

#include <span>

#include "core/tensor/geometry.h"
#include "kernels/common/pad_mode.h"
#include "kernels/cuda/job.h"

// Moving elements without computing with them. Inputs have any strides, unless it says otherwise.

namespace sardonyx::cuda {

/// The two have one shape and type.
Job strided_copy(const Geometry& source, const Geometry& destination);

/// Lays up to `kMaxInputs` inputs one after another along an axis of the output, from the position `start` on.
Job concatenate(std::span<const Geometry> inputs, const Geometry& output, size_t axis, int64_t start);

/// Repeats the input until it fills the output, which is dense in some layout.
Job tile(const Geometry& input, const Geometry& output);

/// `before` is added in front of each axis, and the shape of the output, which is dense in some layout, tells the rest.
/// Negative amounts crop. Input 2 is the constant, or null for zero.
Job pad(const Geometry& input, const Geometry& output, const Shape& before, PadMode mode);

/// For row-major matrices. Input 1 is the diagonal, or null for the main one.
Job keep_triangle(const Geometry& matrices, bool upper, ElementType diagonal_type);

}  // namespace sardonyx::cuda
