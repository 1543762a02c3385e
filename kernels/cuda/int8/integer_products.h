#pragma once

#include "kernels/common/convolution_shape.h"
#include "kernels/common/elementwise_program.h"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/int8/code_packing.h"
#include "kernels/cuda/job.h"

// Products of int8 or uint8 codes, whose int32 sums are exact. The inputs are those of a MatMul or a Conv: the data,
// the packed weights, the bias, the residual or gate, the scales, and the zero points of the weights and of the data.

namespace sardonyx::cuda {

inline constexpr size_t kCodeScalesInput = 4;
inline constexpr size_t kCodeWeightZeroPointsInput = 5;
inline constexpr size_t kCodeDataZeroPointsInput = 6;

/// What becomes of the sums.
struct IntegerEpilogue {
    /// int32 takes them as they are, float32 scales them and applies the stages, and 8-bit types quantise that.
    ElementType output_type = ElementType::kInt32;

    /// A residual or a gate lies like the output. Only a clamp may come before a coding.
    EpilogueStages stages;

    bool has_column_scales = false;
    bool has_row_zero_points = false;    ///< The data then has one for each row of each matrix.
    bool has_weight_zero_points = true;  ///< False promises that all are zero, once the codes are signed.
};

/// How the filters of a convolution must be packed.
CodePacking::Order filter_order(int64_t group_channels);

/// Packs on the device. Inputs 0 and 1 are the codes and their zero points.
Job pack_codes(const CodeColumns& source, const CodePacking& packing);

/// `left` is dense and aligned, with the axes matrix, row and depth.
Job multiply_codes(const DeviceTraits& device, const Geometry& left, int64_t columns, const CodePacking& packing,
                   const IntegerEpilogue& epilogue);

/// The output is channels-last. The input may have any strides, and must be aligned like a chunk.
Job convolve_codes(const DeviceTraits& device, const ConvolutionShape& shape, const CodePacking& packing,
                   const IntegerEpilogue& epilogue);

}  // namespace sardonyx::cuda
