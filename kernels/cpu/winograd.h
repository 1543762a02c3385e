#pragma once

#include "core/aligned_memory.h"
#include "kernels/cpu/convolution.h"

namespace sardonyx::cpu {

/// A float32 convolution of 3x3 with unit strides and one group, by Winograd's F(2x2, 3x3). Each square of four
/// outputs takes 16 products in place of 36. Larger squares would save more, but their rounding errors are ten times
/// those of a direct convolution, where these are about the same. An infinite input gives NaN around it.
///
/// The input and the output are channels-last. It has the interface of `Convolution`.
class WinogradConvolution {
public:
    static constexpr std::string_view kName = "winograd";
    static constexpr bool kMayOverwriteResidual = true;

    /// Whether it is faster than the direct form for weights of this shape. With few channels the transforms cost more
    /// than they save.
    static bool suits(std::span<const int64_t> weights);

    WinogradConvolution(const ConvolutionShape& shape, int threads);

    static int64_t packed_size(const Geometry& weights, int64_t groups);
    static void pack(const Geometry& weights, int64_t groups, const void* elements, float* packed, ThreadPool& pool);

    [[nodiscard]] size_t scratch_size() const;

    void run(const ProductOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    struct Corner {
        int64_t image;
        int64_t row;
        int64_t column;
    };

    /// A thread's memory, and the squares whose inputs it holds.
    struct alignas(kAlignment) Block {
        float* zeros;
        float* inputs;
        float* products;
        int64_t first_square = -1;
        int64_t squares = 0;
    };

    [[nodiscard]] Corner corner_of(int64_t square) const;
    void transform_inputs(const float* input, const Block& block) const;
    void multiply_panel(const float* packed, int64_t first_filter, const Block& block) const;
    void write_outputs(const ProductOperands& operands, int64_t first_filter, const Block& block) const;

    const VectorKernels* kernels_;
    ConvolutionShape shape_;
    int64_t channels_;
    int64_t squares_across_;
    int64_t squares_down_;
    int64_t squares_;
    int64_t blocks_;
    int64_t filter_groups_;
    int64_t row_stride_;
    int64_t input_point_stride_;
    int64_t product_point_stride_;
    int64_t thread_floats_;
    int64_t threads_;
};

}  // namespace sardonyx::cpu
