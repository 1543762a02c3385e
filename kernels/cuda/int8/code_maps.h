#pragma once

#include <array>

#include "core/tensor/geometry.h"
#include "kernels/common/elementwise_program.h"
#include "kernels/cuda/job.h"

// From 8-bit codes to 8-bit codes. Inputs have any strides, and broadcast to the output.

namespace sardonyx::cuda {

/// Adds or multiplies the numbers that two inputs stand for. The last coding is that of the output.
Job combine_codes(BinaryKind kind, const std::array<LinearCoding, 3>& codings, const Geometry& left,
                  const Geometry& right, const Geometry& output);

/// Picks by each code's byte from input 1, a dense table of 256.
Job look_up_codes(const Geometry& input, const Geometry& output);

}  // namespace sardonyx::cuda
