#pragma once

#include "kernels/common/pooling_kind.h"
#include "kernels/common/window_axis.h"
#include "kernels/cuda/libraries/blas.h"
#include "kernels/cuda/libraries/cudnn_convolutions.h"

// Convolution and pooling of channels-last floats, with up to three spatial axes.

namespace sardonyx::cuda {

Job pool(PoolingKind kind, const Window& window, const Geometry& output);

/// A 1x1 convolution is a matrix product, a depthwise one has a kernel of its own, and the rest goes to cuDNN. What a
/// library has no way for runs on that kernel too. The operands start at a multiple of `kOperandAlignment`. The
/// weights are channels-last too, except that depthwise ones may have their first axis innermost.
Job convolve(Blas& blas, Cudnn& cudnn, const ConvolutionShape& shape, const Strides& weight_strides,
             const Epilogue& epilogue, const Geometry& output);

}  // namespace sardonyx::cuda
