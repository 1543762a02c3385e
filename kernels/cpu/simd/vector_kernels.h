#pragma once

#include <array>
#include <span>

#include "core/tensor/shape.h"
#include "kernels/common/functions.h"

// The innermost float32 loops. They are compiled once for each instruction set, and everything around them once.

namespace sardonyx::cpu {

/// Consecutive elements of a row of a product's left operand. A row of a matrix is one run. A convolution has one for
/// each row of its window.
struct DepthRun {
    int64_t offset;
    int64_t length;
};

/// The most rows that the product multiplies at once.
inline constexpr int64_t kTileRows = 6;

/// The product takes this many steps along the depth in each turn of its loop.
inline constexpr int64_t kStepsPerRound = 4;

/// Some rows times one panel of a packed matrix: `output = activation(bias + rows x panel + addend)`.
struct PanelProduct {
    const float* left = nullptr;
    std::span<const int64_t> row_offsets;
    std::span<const DepthRun> runs;
    int64_t round_stride = kStepsPerRound;  ///< It is more where the rows of a tile have been interleaved.

    /// For each step of the runs, `columns` elements, padded to whole vectors.
    const float* panel = nullptr;
    int64_t columns = 0;

    /// For `multiply_half_panel`, the same in float16. The panel is then scratch memory.
    const void* halves = nullptr;

    /// What the next call will read. It is fetched from memory meanwhile.
    std::span<const float> upcoming;

    const float* bias = nullptr;
    const float* addend = nullptr;  ///< It may be the output itself.
    int64_t addend_stride = 0;
    UnaryFunction activation;

    float* output = nullptr;
    int64_t output_stride = 0;
};

/// One position of a window that lies inside the input.
struct Tap {
    int64_t input_offset;
    int64_t index;  ///< Among all the positions of the window, in row-major order.
};

/// Neighbouring output pixels whose windows have the same taps. The channels of a pixel are contiguous.
template <typename T>
struct PixelSpan {
    const T* input;
    int64_t input_step;
    T* output;
    int64_t pixels;
    int64_t channels;
    std::span<const Tap> taps;
};

/// A convolution whose groups each have `size` channels and filters, a power of two that divides the lanes.
struct SmallGroups {
    int64_t size;
    int64_t taps;

    /// A vector for each vector of channels, each number `flip` below `size`, and each tap. Channel `c`'s lane holds
    /// its weight in filter `c ^ flip`.
    const float* weights;

    const float* bias;
    UnaryFunction activation;  ///< It must be a clamp.
};

/// With a row of seven taps and one pixel, the sums of this many outputs fit the registers of AVX2.
inline constexpr int64_t kSlidingPixels = 7;

/// The input pixels under the windows of `kSlidingPixels` neighbouring outputs.
struct SlidingBlock {
    const void* const* pixels;  ///< For each row of the windows that lies inside the input, all of its pixels in order.
    int64_t first_row;
    int64_t rows;
    int64_t taps;    ///< In a row: 3, 5 or 7.
    int64_t stride;  ///< 1 or 2.
    int64_t channels;
    int64_t first_channel = 0;  ///< The float32 kernel computes only those from this one up to the next.
    int64_t end_channel = channels;
};

/// Winograd's F(4x4, 3x3) evaluates at zero, infinity, and plus and minus these, which round less than 1 and 2.
inline constexpr float kInnerPoint = 0.625F;
inline constexpr float kOuterPoint = 1.5F;
inline constexpr int64_t kMaxWinogradPoints = 36;

/// The input pixels under a square of outputs, row by row, to be turned into as many points.
struct WinogradPatch {
    std::array<const float*, kMaxWinogradPoints> pixels{};
    int64_t channels = 0;
    float* points = nullptr;
    int64_t point_stride = 0;
};

/// The products for a square of outputs, padded to whole vectors, to be turned into its pixels.
struct WinogradSquare {
    const float* points = nullptr;
    int64_t point_stride = 0;
    int64_t filters = 0;
    const float* bias = nullptr;
    const float* residual = nullptr;
    UnaryFunction activation;  ///< It is applied only if it is a clamp.
    float* output = nullptr;
    int64_t row_stride = 0;
    int64_t pixel_stride = 0;
    int64_t rows = 0;  ///< These two are less than the side at the edges of an image.
    int64_t columns = 0;
    bool holds_sums = false;  ///< Whether the points are the sums of the outputs already, row by row.
};

/// Rows of contiguous elements.
struct StridedRows {
    const float* elements;
    int64_t count;
    int64_t length;
    int64_t stride;
};

/// `activation(x * scale + shift)`, with a scale and a shift for each column. Either may be null.
struct ColumnScaling {
    const float* scales;
    const float* shifts;
    UnaryFunction activation;  ///< It is applied only if it is a clamp.
};

struct SoftmaxRow {
    const float* input;
    float* output;  ///< It may be the input.
    int64_t count;
    bool logarithm = false;
};

/// Both are NaN if any element is.
struct Extremes {
    float lowest;
    float highest;
};

struct NormalizationRow {
    const float* input;
    float* output;  ///< It may be the input.
    int64_t count;
    float epsilon;
    bool subtract_mean;
    const float* gain = nullptr;
    const float* shift = nullptr;
};

inline constexpr int64_t kMaxPanelWidth = 64;

struct VectorKernels {
    int64_t lanes;
    int64_t panel_width;

    void (*multiply_panel)(const PanelProduct&);

    /// Copies `count` elements of each row of a tile, a round of steps from one row after another.
    void (*interleave_rows)(const std::array<const float*, kTileRows>& rows, int64_t count, float* packed);

    /// `multiply_panel` where each float of the left rows and of the panel holds a pair of bfloat16, and offsets count
    /// pairs.
    void (*multiply_paired_panel)(const PanelProduct&);

    /// Rounds to bfloat16. The pairs of each round of steps go `round_stride` floats after those of the last.
    void (*round_to_pairs)(const float* source, int64_t count, float* pairs, int64_t round_stride);

    /// The same two for AMX, and null where it cannot be. The left rows follow each other, padded with zeros to whole
    /// tiles, and the memory of a last group of rows is there whole. They need no offsets.
    void (*multiply_panel_in_tiles)(const PanelProduct&);
    void (*round_row_to_pairs)(const float* source, int64_t count, float* pairs);

    /// These three return false, having done nothing, unless the processor converts from and to float16.
    bool (*multiply_half_panel)(const PanelProduct&);
    bool (*widen_halves)(const void* halves, float* floats, int64_t count);
    bool (*narrow_to_halves)(const float* floats, void* halves, int64_t count);

    /// The side of a square is 2 or 4.
    void (*transform_patch)(const WinogradPatch&, int64_t side);
    void (*finish_square)(const WinogradSquare&, int64_t side);

    /// Adds the sum of the squares in each output's window to `energies`, row by row. With a side of 4, each channel is
    /// first multiplied by its gain.
    void (*add_window_energies)(const WinogradPatch&, int64_t side, const float* gains, float* energies);

    /// Turns the nine float16 taps of each channel, `width` filters of each, into the 16 points for a side of 2. Null
    /// unless the processor converts float16.
    void (*transform_half_filters)(const void* taps, int64_t channels, int64_t width, float* points,
                                   int64_t point_stride);

    /// `weights` holds the channels of each tap in turn. The bias may be null.
    void (*convolve_depthwise)(const PixelSpan<float>&, const float* weights, const float* bias, const UnaryFunction&);
    void (*slide_depthwise)(const SlidingBlock&, const float* weights, const float* bias, const UnaryFunction&,
                            float* output);
    void (*convolve_small_groups)(const PixelSpan<float>&, const SmallGroups&);
    void (*pool_maximum)(const PixelSpan<float>&);
    void (*pool_sum)(const PixelSpan<float>&, float scale);

    /// These two return false, having done nothing, for a function that has no vector form.
    bool (*apply_unary)(const UnaryFunction&, const float* input, float* output, int64_t count);
    bool (*apply_binary)(BinaryKind, const float* left, const float* right, float* output, int64_t count);

    /// `apply_unary` for rows that are `stride` apart in both matrices.
    bool (*apply_unary_to_rows)(const UnaryFunction&, const float* input, float* output, int64_t rows, int64_t columns,
                                int64_t stride);

    /// The output may be the input.
    void (*scale_columns)(StridedRows, const ColumnScaling&, float* output, int64_t output_stride);

    Extremes (*find_extremes)(const float* elements, int64_t count);

    void (*softmax)(const SoftmaxRow&);
    /// In place, down each column of a matrix without gaps.
    void (*softmax_columns)(float* tile, int64_t rows, int64_t columns, bool logarithm);

    void (*normalize)(const NormalizationRow&);

    /// Moves any 32-bit words, aligned or not. Returns false, having done nothing, where narrow vectors do as well.
    bool (*transpose_words)(StridedRows source, float* destination, int64_t destination_stride);
};

/// Those for the active instruction set.
const VectorKernels& vector_kernels();

}  // namespace sardonyx::cpu
