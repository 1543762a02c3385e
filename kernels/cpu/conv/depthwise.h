#pragma once

#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/conv/sliding_walk.h"
#include "kernels/cpu/conv/window_walk.h"

namespace sardonyx::cpu {

/// A float32 convolution with one filter for each channel. The input and the output are channels-last. It has the
/// interface of `Convolution`.
class DepthwiseConvolution {
public:
    static constexpr std::string_view kName = "depthwise";
    static constexpr bool kMayOverwriteResidual = false;

    DepthwiseConvolution(const ConvolutionShape& shape, int threads);

    static int64_t packed_size(const Geometry& weights, int64_t groups);
    static void pack(const Geometry& weights, int64_t groups, const void* elements, float* packed, ThreadPool& pool);

    [[nodiscard]] size_t scratch_size() const { return walk_.scratch_size(); }

    void run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    WindowWalk walk_;
    std::optional<SlidingWalk> sliding_;  // For the windows that it suits.
    int64_t weight_count_;
};

/// The same with a few filters for each channel, which it repeats that often. Its weights are packed alike.
class MultipliedDepthwiseConvolution {
public:
    static constexpr bool kMayOverwriteResidual = false;

    static bool suits(const Shape& weights, int64_t groups);

    MultipliedDepthwiseConvolution(const ConvolutionShape& shape, int threads);

    [[nodiscard]] size_t scratch_size() const;

    void run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    int64_t input_count_;
    int64_t multiplier_;
    DepthwiseConvolution depthwise_;
};

}  // namespace sardonyx::cpu
