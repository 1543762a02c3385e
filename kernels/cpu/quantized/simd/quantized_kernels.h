#pragma once

#include <cstdint>

#include "core/tensor/shape.h"

// The innermost loops of quantised arithmetic, compiled once for each instruction set.

namespace sardonyx::cpu {

struct NumberRange {
    float low;
    float high;
};

/// Adds some rows times one panel to `sums`. A product of two 16-bit factors never saturates, so the sums are exact.
struct IntegerPanelProduct {
    const std::int16_t* left;  ///< Rows of `pairs` pairs each.
    int64_t rows;
    int64_t pairs;

    /// For each pair of steps along the depth, the two factors of each of the panel's columns.
    const std::int16_t* panel;

    std::int32_t* sums;
    int64_t sums_stride;
};

inline constexpr int64_t kMaxDecodedCodes = 512;

/// Codes of 2, 4 or 8 bits, the first in a byte's low bits, in blocks that each fill whole bytes.
struct CodeBlocks {
    const std::uint8_t* bytes;
    int64_t bits;
    int64_t block_size;
    int64_t count;  ///< A multiple of 16, up to `kMaxDecodedCodes`. The last block may be cut short.
    const float* scales;
    const float* zero_points;
};

struct QuantizedKernels {
    int64_t panel_width;

    /// Rounds `number / scale` to the nearest, ties to even, adds the zero point and saturates. NaN gives the lowest.
    void (*quantize)(const float* numbers, const float* scales, const float* zero_points, NumberRange limits,
                     std::int32_t* codes, int64_t count);

    /// The least range that holds zero and all the numbers but NaN.
    NumberRange (*range_with_zero)(const float* numbers, int64_t count);

    /// Two rows of a right operand, whose length is whole panels, become one step of each panel.
    void (*interleave)(const std::int16_t* even, const std::int16_t* odd, int64_t columns, std::int16_t* panels,
                       int64_t panel_stride);
    void (*multiply_panel)(const IntegerPanelProduct&);

    void (*decode_blocks)(const CodeBlocks&, float* weights);
    float (*dot)(const float* left, const float* right, int64_t count);
};

/// Those for the active instruction set.
const QuantizedKernels& quantized_kernels();

}  // namespace sardonyx::cpu
