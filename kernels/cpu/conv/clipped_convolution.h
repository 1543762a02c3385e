#pragma once

#include <vector>

#include "kernels/cpu/conv/convolution.h"

namespace sardonyx::cpu {

/// A convolution that leaves out the taps that lie in the padding, which are most of them when a widely dilated window
/// meets a small image. The outputs are cut into boxes whose windows have the same taps inside the input, and each box
/// is an unpadded `Convolution` for each of its rows of taps.
///
/// It runs like `Convolution`, on the weights that that packs.
class ClippedConvolution {
public:
    static constexpr bool kMayOverwriteResidual = true;

    /// The input's channels must be contiguous, and every window must reach the input.
    static bool takes(const ConvolutionShape& shape);

    /// Whether it takes the shape, and saves enough to make up for reading the weights once for each box.
    static bool suits(const ConvolutionShape& shape);

    ClippedConvolution(const ConvolutionShape& shape, int threads);

    [[nodiscard]] size_t scratch_size() const { return sums_size_ + pass_scratch_size_; }

    void run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    /// One row of taps, for the outputs of one box.
    struct Pass {
        int64_t input_offset;
        Convolution convolution;
    };

    /// Its sums are made side by side in scratch memory, because a product's rows are evenly spaced.
    struct Box {
        int64_t output_offset;
        StridedCopy fetch_residual;
        StridedCopy store;
        std::vector<Pass> passes;
    };

    std::vector<Box> boxes_;
    size_t sums_size_ = 0;
    size_t pass_scratch_size_ = 0;
};

}  // namespace sardonyx::cpu
