#pragma once

#include "kernels/cuda/libraries/blas.h"

// Matrix products of floats, whose operands start at a multiple of `kOperandAlignment`.

namespace sardonyx::cuda {

/// By NumPy's rule, from any strides into a row-major output. An operand that cuBLASLt cannot read is copied first.
/// `pieces` are those of a float32 matrix on the right, if it has been split at load.
Job multiply(Blas& blas, const Geometry& left, const Geometry& right, const Epilogue& epilogue, const Geometry& output,
             const std::byte* pieces = nullptr);

}  // namespace sardonyx::cuda
