#pragma once

#include "kernels/cpu/conv/convolution.h"

namespace sardonyx::cpu {

/// A float32 convolution with too few filters to fill a vector. Its vectors run along the last axis instead, where the
/// window's stride must be one, and its output is row-major. It has the interface of `Convolution`.
class PlanarConvolution {
public:
    static constexpr std::string_view kName = "planar";
    static constexpr bool kMayOverwriteResidual = false;

    /// Whether it is the fastest for weights of this shape.
    static bool suits(const Shape& weights, int64_t groups);

    PlanarConvolution(const ConvolutionShape& shape, int threads);

    static int64_t packed_size(const Geometry& weights, int64_t groups);
    static void pack(const Geometry& weights, int64_t groups, const void* elements, float* packed, ThreadPool& pool);

    [[nodiscard]] size_t scratch_size() const { return padding_ ? source_.byte_size() : 0; }

    void run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    /// Some of one row of the output, for every filter.
    void convolve_stretch(const GemmOperands& operands, int64_t row, int64_t first, int64_t count) const;

    Geometry source_;  // The input, or its copy if it must be padded or its rows are not contiguous.
    std::optional<Assembly> padding_;
    Geometry output_;
    int64_t groups_;
    Geometry source_rows_;              // Where the windows of each row of the output start.
    Geometry output_rows_;              // Where those rows lie, for the first filter.
    std::vector<int64_t> tap_offsets_;  // For each channel of a group, and each tap.
};

}  // namespace sardonyx::cpu
