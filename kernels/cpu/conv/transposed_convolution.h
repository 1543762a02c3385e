#pragma once

#include <optional>

#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/conv/transposed_walk.h"

namespace sardonyx::cpu {

/// A float32 ConvTranspose of any rank between channels-last tensors. One product gives what each input pixel adds
/// under every tap, so nothing is multiplied by the zeros between strides, and a walk over the output sums those up.
/// With one channel and one filter in each group, the walk multiplies too.
///
/// The shape's window is that of the convolution which this transposes. Of the epilogue, only the bias is applied.
class TransposedConvolution {
public:
    TransposedConvolution(const ConvolutionShape& shape, int threads);

    /// The size in floats, and the making, of the packed form of row-major weights.
    static int64_t packed_size(const Geometry& weights, int64_t groups);
    static void pack(const Geometry& weights, int64_t groups, const void* elements, float* packed, ThreadPool& pool);

    [[nodiscard]] size_t scratch_size() const { return scratch_size_; }

    void run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    void add_products(const TransposedWalk::Overlap& overlap, const float* products, float* output) const;
    void add_depthwise(const TransposedWalk::Overlap& overlap, const GemmOperands& operands) const;

    int64_t groups_;
    int64_t filters_;
    int64_t group_channels_;
    TransposedWalk walk_;
    int64_t group_columns_;
    std::optional<Gemm> product_;
    size_t scratch_size_ = 0;
};

/// The same in float64, with row-major weights that are not packed. The bias may be null.
void convolve_transposed_doubles(const ConvolutionShape& shape, const double* input, const double* weights,
                                 const double* bias, double* output, ThreadPool& pool);

}  // namespace sardonyx::cpu
