#pragma once

#include <cstdint>
#include <span>

#include "core/tensor/shape.h"
#include "kernels/cpu/simd/vector_kernels.h"
#include "sardonyx/element_type.h"

// The innermost loops on packed 8-bit weights, compiled once for each instruction set.
//
// Weights lie in strips. A strip has one column in each 32-bit lane of a vector, and runs along the depth.

namespace sardonyx::cpu {

/// The 8-bit codes in one lane of a strip, which one instruction multiplies and sums.
inline constexpr int64_t kQuad = 4;

/// How bytes stand for numbers. Kernels flip the top bit of signed codes, and then treat all as unsigned.
struct ByteCoding {
    float scale = 1;
    std::int32_t unsigned_zero_point = 0;
    bool is_signed = false;
};

/// Turns int32 sums into outputs, which lie in rows like the residual. Each pointer is that of the first column.
struct SumConversion {
    ElementType type;  ///< int32 takes the sums as they are, float32 scales them, and 8-bit types quantise that.
    const float* scales;
    int64_t scale_step;  ///< Zero if all columns have one scale.
    const float* bias;
    const float* residual;  ///< Only for float32.
    float low;              ///< The numbers are clamped to these two.
    float high;
    ByteCoding coding;
    void* output;
    int64_t row_stride;
};

/// Steps of strips that were taken out of them, because their products could saturate a 16-bit sum.
struct Spills {
    const std::int32_t* starts = nullptr;  ///< For each strip and one more, the index of its first spill.
    const std::int32_t* steps = nullptr;
    const std::int8_t* quads = nullptr;  ///< A vector for each.
};

/// What one step along the depth multiplies in each lane. The last two are for processors that saturate pairs.
enum class StepMethod : std::uint8_t {
    kQuads,
    kPairedQuads,  ///< The weights are so small that two steps share their 16-bit sums.
    kHalves,       ///< They are so large that both operands are better widened to int16.
};

/// Rows of unsigned codes times neighbouring strips of signed ones.
struct BytePanelProduct {
    const std::uint8_t* left;
    std::span<const int64_t> row_offsets;
    std::span<const int64_t> step_offsets;  ///< In bytes, within a row.
    StepMethod method;
    const std::int8_t* strips;
    int64_t columns;  ///< Up to the panel width.
    Spills spills;

    // What the zero points take from the plain sums.
    std::int32_t left_zero_point;
    const std::int32_t* column_totals;       ///< The sum of each column's weights, less their zero point.
    const std::int32_t* column_zero_points;  ///< Null if all are zero.
    const std::int32_t* row_totals;          ///< The sum of each row's codes. Only those need it.
};

/// A depthwise convolution of codes. `weights` has the channels of each tap in turn, less their zero points.
struct ByteWindowProduct {
    const std::uint8_t* input;
    ByteCoding coding;
    int64_t input_step;
    int64_t pixels;
    int64_t channels;
    std::span<const Tap> taps;
    const std::int16_t* weights;
};

struct IntegerKernels {
    int64_t lanes;
    int64_t tile_rows;
    int64_t panel_width;

    /// Whether the products of two neighbours in a quad are summed in 16 bits, so that some weights have to spill.
    bool saturates_pairs;

    void (*multiply_bytes)(const BytePanelProduct&, const SumConversion&);

    /// The same product with AMX, from rows that were gathered into whole tiles. It reads up to a tile past the last
    /// strip. Both are null except for AVX-512.
    void (*gather_amx_tiles)(const BytePanelProduct&, std::uint8_t* tiles);
    void (*multiply_amx_tiles)(const BytePanelProduct&, const std::uint8_t* tiles, const SumConversion&);

    void (*convolve_bytes)(const ByteWindowProduct&, const SumConversion&);
    void (*slide_bytes)(const SlidingBlock&, ByteCoding, const std::int16_t* weights, const SumConversion&);
    void (*pool_bytes)(const PixelSpan<std::uint8_t>&, bool is_signed);

    /// Rounds `number / scale` to the nearest, ties to even, adds the zero point and saturates. NaN gives the lowest.
    void (*quantize_bytes)(const float* numbers, ByteCoding, std::uint8_t* codes, int64_t count);

    /// Makes codes unsigned, and 16 bits wide.
    void (*widen_bytes)(const std::uint8_t* codes, bool is_signed, std::int16_t* halves, int64_t count);

    /// Adds or multiplies the numbers that two rows stand for. The last coding is that of the output.
    void (*combine_bytes)(BinaryKind, const std::array<ByteCoding, 3>&, const std::uint8_t* left,
                          const std::uint8_t* right, std::uint8_t* output, int64_t count);
};

/// Those for the active instruction set.
const IntegerKernels& integer_kernels();

}  // namespace sardonyx::cpu
