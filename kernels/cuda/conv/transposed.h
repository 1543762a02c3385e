#pragma once

#include "kernels/common/convolution_shape.h"
#include "kernels/cuda/libraries/blas.h"

namespace sardonyx::cuda {

/// ConvTranspose of floats with up to three spatial axes. The window is that of the convolution which it undoes. The
/// input, the weights and the output are channels-last, and start at a multiple of `kOperandAlignment`.
Job convolve_transposed(Blas& blas, const ConvolutionShape& shape, const Epilogue& epilogue, const Geometry& output);

}  // namespace sardonyx::cuda
