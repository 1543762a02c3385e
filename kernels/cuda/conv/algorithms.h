#pragma once

#include <optional>

#include "kernels/common/convolution_shape.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/gemm/epilogue.h"

// The convolutions that are kernels of ours. Each applies any epilogue in the same pass and writes channels-last.

namespace sardonyx::cuda {

/// For groups of one channel. The input is channels-last, and the weights have their first axis innermost.
Job convolve_depthwise(const ConvolutionShape& shape, const Epilogue& epilogue, const DeviceTraits& device);

/// The most products for one output that `convolve_shallow` takes.
inline constexpr int64_t kMaxShallowDepth = 256;

/// An implicit GEMM whose weights stay in shared memory. The input has any strides, and the weights are row-major or
/// channels-last. Nothing unless there is one group, with a multiple of 8 filters, on up to two spatial axes.
std::optional<Job> convolve_shallow(const ConvolutionShape& shape, const Geometry& weights, const Epilogue& epilogue,
                                    const DeviceTraits& device);

/// Takes everything, slowly. The input and the weights are channels-last.
Job convolve_directly(const ConvolutionShape& shape, const Epilogue& epilogue);

}  // namespace sardonyx::cuda
