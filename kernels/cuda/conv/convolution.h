#pragma once

#include "kernels/cuda/conv/weights.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/libraries/blas.h"
#include "kernels/cuda/libraries/cudnn_convolutions.h"

// Convolution of floats with up to three spatial axes, by whichever algorithm suits it.

namespace sardonyx::cuda {

/// The filters of a convolution tell how its operands best lie. The input of all but a stem is channels-last.
enum class FilterKind : std::uint8_t {
    kDepthwise,  ///< Several groups of one channel. The weights have their first axis innermost.
    kStem,       ///< One group of a few channels, as in a model's input. That has any strides. Weights are row-major.
    kDense,      ///< The weights are channels-last.
};

FilterKind filter_kind(int64_t groups, int64_t group_channels);

struct ConvolutionEngines {
    Blas& blas;
    Cudnn& cudnn;
    const DeviceTraits& device;
};

/// The output is channels-last. The weights are row-major, channels-last or as their kind says. An operand that does
/// not lie as the algorithm needs is copied in every run. All start at a multiple of `kOperandAlignment`.
Job convolve(const ConvolutionEngines& engines, const ConvolutionShape& shape, const Weights& weights,
             const Epilogue& epilogue, const Geometry& output);

/// A MatMul with one matrix on the right is a 1x1 convolution. This takes a dense one with many rows, if it is so
/// shallow that the pass for its activation would take longer than the product.
std::optional<Job> multiply_shallow(const DeviceTraits& device, const Geometry& left, const Geometry& right,
                                    const Epilogue& epilogue, const Geometry& output);

}  // namespace sardonyx::cuda
