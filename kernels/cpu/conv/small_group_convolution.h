#pragma once

#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/conv/window_walk.h"

namespace sardonyx::cpu {

/// A float32 convolution whose groups each fit in a vector, which often holds several. The input
/// and the output are channels-last. It has the interface of `Convolution`.
class SmallGroupConvolution {
public:
    static constexpr std::string_view kName = "small groups";
    static constexpr bool kMayOverwriteResidual = false;

    /// A group must have as many filters as channels, and that number must be a power of two.
    static bool suits(const Shape& weights, int64_t groups);

    SmallGroupConvolution(const ConvolutionShape& shape, int threads);

    static int64_t packed_size(const Geometry& weights, int64_t groups);
    static void pack(const Geometry& weights, int64_t groups, const void* elements, float* packed, ThreadPool& pool);

    [[nodiscard]] size_t scratch_size() const { return walk_.scratch_size(); }

    void run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    int64_t group_size_;
    int64_t taps_;
    WindowWalk walk_;
};

}  // namespace sardonyx::cpu
