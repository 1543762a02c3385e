#pragma once

#include "kernels/common/convolution_shape.h"

namespace sardonyx::cuda {

/// The depth of a product is moved in chunks of so many bytes. Each tap starts a new one.
inline constexpr int64_t kDepthChunkBytes = 16;

/// A stack of matrix products. A row on the left is the window of one pixel: the channels under each tap in turn. The
/// right operand is dense, with the axes matrix, column, tap and channel, and its channels fill whole chunks.
struct ImplicitProduct {
    Geometry input;  ///< Of one matrix: images, channels and up to three spatial axes, with any strides.
    Window window;
    int64_t columns = 1;
    int64_t matrices = 1;
    int64_t input_matrix_stride = 0;
    int64_t output_matrix_stride = 0;
    int64_t output_row_stride = 0;

    /// Each group is a matrix, and the output is channels-last.
    static ImplicitProduct of(const ConvolutionShape& shape);

    /// `left` is dense, with the axes matrix, row and depth, and so is the output.
    static ImplicitProduct of(const Geometry& left, int64_t columns);

    [[nodiscard]] int64_t channels() const { return input.shape[1]; }
    [[nodiscard]] int64_t taps() const { return product_over(&WindowAxis::taps); }
    [[nodiscard]] int64_t pixels() const { return product_over(&WindowAxis::output_size); }
    [[nodiscard]] int64_t rows() const { return input.shape[0] * pixels(); }
    [[nodiscard]] int64_t chunks_per_tap() const;

    /// Whether every chunk on the left is whole and aligned, if the first element is.
    [[nodiscard]] bool has_aligned_chunks() const;

    /// Whether 31 bits hold the pixels of an image, the positions along each axis, and the depth.
    [[nodiscard]] bool has_short_indices() const;

private:
    [[nodiscard]] int64_t product_over(int64_t WindowAxis::* size) const;
};

}  // namespace sardonyx::cuda
