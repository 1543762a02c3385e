#pragma once

#include "kernels/cpu/conv/depthwise.h"

namespace sardonyx::cpu {

/// A 1x1 convolution that adds channels, and then a depthwise one, on channels-last images. Where the image between
/// them would leave the second-level cache, a thread keeps only the few rows of it that its windows cover.
class ExpandedDepthwiseConvolution {
public:
    /// `shape` is that of the depthwise convolution, except that its input is the narrow one.
    ExpandedDepthwiseConvolution(const ConvolutionShape& shape, int threads);

    [[nodiscard]] size_t scratch_size() const;

    /// The weights are packed as for the two alone. Neither has a residual, and what lies between them is not used.
    void run(GemmOperands expansion, GemmOperands depthwise, std::byte* scratch, ThreadPool& pool) const;

private:
    void run_band(const GemmOperands& expansion, const GemmOperands& depthwise, int64_t band, float* ring) const;

    ConvolutionShape narrow_;
    ConvolutionShape wide_;
    int64_t threads_;
    int64_t bands_ = 0;  // In each image. With none, the two run one after the other.
    std::optional<SlidingWalk> sliding_;
    std::optional<DepthwiseConvolution> whole_depthwise_;
    Gemm product_;  // Of one row, or else of all images.
};

}  // namespace sardonyx::cpu
