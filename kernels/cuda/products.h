#pragma once

#include "kernels/common/block_format.h"
#include "kernels/cuda/libraries/blas.h"

// Matrix products of floats, whose operands start at a multiple of `kOperandAlignment`.

namespace sardonyx::cuda {

/// By NumPy's rule, from any strides into a row-major output. An operand that cuBLASLt cannot read is copied first.
Job multiply(Blas& blas, const Geometry& left, const Geometry& right, const Epilogue& epilogue, const Geometry& output);

/// A row-major matrix times weights in the linear format. The further inputs are the codes, a bias, nothing, the
/// scales and the zero points.
Job multiply_by_blocks(Blas& blas, const BlockFormat& format, bool has_bias, const Geometry& output);

}  // namespace sardonyx::cuda
