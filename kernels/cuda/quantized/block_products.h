#pragma once

#include "kernels/common/block_format.h"
#include "kernels/cuda/libraries/blas.h"

namespace sardonyx::cuda {

/// A row-major matrix times weights in the linear format. The further inputs are the codes, a bias, nothing, the
/// scales and the zero points.
Job multiply_by_blocks(Blas& blas, const BlockFormat& format, bool has_bias, const Geometry& output);

}  // namespace sardonyx::cuda
