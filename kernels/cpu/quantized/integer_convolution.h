#pragma once

#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/quantized/integer_matmul.h"

namespace sardonyx::cpu {

/// A convolution of 8-bit codes into row-major int32 sums. For each image and group, the filters are the left operand
/// of a product, and the right one has a row for each tap of each channel. The padding holds the zero point.
class IntegerConvolution {
public:
    /// The input may have any strides. The filters are row-major, with one zero point or one for each.
    IntegerConvolution(const ConvolutionShape& shape, const Geometry& filters, const Geometry& filter_zero_points,
                       int threads);

    [[nodiscard]] size_t scratch_size() const { return product_.scratch_size(); }

    void run(const CodePointers& input, const CodePointers& filters, std::int32_t* output, std::byte* scratch,
             ThreadPool& pool) const;

private:
    void read_tap(const CodePointers& input, const IntegerGemm::RowPart& part, std::int16_t* differences) const;

    ConvolutionShape shape_;
    CodeMatrices filters_;
    IntegerGemm product_;
};

}  // namespace sardonyx::cpu
