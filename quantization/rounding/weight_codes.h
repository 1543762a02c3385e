#pragma once

#include <optional>
#include <span>
#include <vector>

#include "quantization/layers.h"

// Choosing the codes and scales of a layer's weights.

namespace sardonyx::quantization {

struct WeightCodes {
    Tensor codes;
    Tensor scales;  ///< In the weights' type.
    std::optional<Tensor> zero_points;
    std::int64_t block_size = 0;

    /// For int4 and for channels: the squared error over the squared weights.
    double relative_error = 0;

    /// How much the codes add to each channel's mean result, which a bias can take off again.
    std::vector<float> drift;

    /// For each position along the depth, what the data must be divided by. Empty for none.
    std::vector<float> data_divisors;
};

/// What is known of a layer's data. Any of it may be empty.
struct DataHints {
    std::vector<float> mean_squares;     ///< For each position along the depth.
    std::vector<float> means;            ///< For each position along the depth, in each group of a convolution.
    std::vector<float> least_scales;     ///< For each channel.
    std::vector<float> outlier_factors;  ///< For each position along the depth.
};

// These give nothing if a weight is not finite.

/// Symmetric int8 with a scale for each channel. A product's codes are [depth, channels], and others keep their shape.
std::optional<WeightCodes> code_channels(const Layer& layer, const DataHints& hints, ThreadPool& pool);

/// As `MatMulNBits` has them. Blocks of 8 bits are symmetric, and those of 4 have zero points.
std::optional<WeightCodes> code_blocks(const Layer& layer, int bits, const DataHints& hints, ThreadPool& pool);

/// Rounds to the nearest.
Tensor as_float16(const Tensor& numbers);

}  // namespace sardonyx::quantization
