#pragma once

#include <optional>

#include "kernels/common/convolution_shape.h"
#include "kernels/cuda/conv/weights.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/gemm/epilogue.h"

// The convolutions that are kernels of ours. Each applies any epilogue in the same pass and writes channels-last.

namespace sardonyx::cuda {

/// For groups of one channel. The input is channels-last, and the weights have their first axis innermost.
Job convolve_depthwise(const ConvolutionShape& shape, const Epilogue& epilogue, const DeviceTraits& device);

/// An implicit GEMM whose weights stay in shared memory. The input has any strides. The weights are row-major,
/// channels-last, or 1x1 with their first axis innermost. Nothing unless there is one group with a multiple of 8
/// filters, on up to two spatial axes, and an output is the sum of at most 256 products.
std::optional<Job> convolve_shallow(const ConvolutionShape& shape, const Weights& weights, const Epilogue& epilogue,
                                    const DeviceTraits& device);

/// For 1x1 filters in one group on images of one pixel, as in squeeze-and-excite. The operands are dense.
Job convolve_single_pixels(const ConvolutionShape& shape, const Epilogue& epilogue);

/// Takes everything, slowly. The input and the weights are channels-last.
Job convolve_directly(const ConvolutionShape& shape, const Epilogue& epilogue);

}  // namespace sardonyx::cuda
