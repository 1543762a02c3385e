#pragma once

#include "kernels/common/convolution_shape.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/gemm/epilogue.h"

// float32 convolution on tensor cores. Each factor is scaled by 2^24 and split in registers into two TF32 pieces, and a
// product is high * high + high * low + low * high.
//
// With a depth of n, the error of a sum is at most (n / 7 + 28) * 2^-24 times the sum of its terms' magnitudes, plus
// 2^-149, for subnormal factors too. That of plain float32 has n in place of the bracket. A sum that reaches 2^78 or
// meets a factor of 2^104 is computed again in plain float32, so infinities, NaN and overflow are as they are there.

namespace sardonyx::cuda {

/// Whether the next function takes it: float32, with groups of whole chunks of channels.
bool can_split(const ConvolutionShape& shape);

/// Whether there are enough channels and filters to fill the tiles, and enough depth to be within float32's own bound.
bool is_worth_splitting(const ConvolutionShape& shape);

/// All operands are channels-last, the weights too, and the factors start at a multiple of `kOperandAlignment`.
Job convolve_by_splitting(const ConvolutionShape& shape, const Epilogue& epilogue, const DeviceTraits& device);

}  // namespace sardonyx::cuda
