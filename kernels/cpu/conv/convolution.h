#pragma once

#include <optional>

#include "core/memory/aligned_memory.h"
#include "kernels/common/convolution_shape.h"
#include "kernels/cpu/gemm/gemm.h"
#include "kernels/cpu/movement/assembly.h"

namespace sardonyx::cpu {

/// The product whose rows are the windows of `source`, which is padded already and has contiguous channels.
Gemm::Dimensions as_product(const ConvolutionShape& shape, const Geometry& source);

/// Copies the input into `padded`, amid the value of a second input.
Assembly padding_into(const ConvolutionShape& shape, const Geometry& padded);

/// A float32 convolution of any rank into a channels-last output, as a product whose rows are windows of the input.
/// No matrix of windows is made. The input may have any strides, and is copied if it must be padded or its channels
/// are not contiguous.
class Convolution {
public:
    static constexpr std::string_view kName = "direct";
    static constexpr bool kMayOverwriteResidual = true;

    /// Where a window's taps begin among those of a larger one, whose weights it is given.
    struct PackedTaps {
        int64_t first;
        int64_t total;
    };

    Convolution(const ConvolutionShape& shape, int threads) : Convolution(shape, threads, {0, shape.tap_count()}) {}
    Convolution(const ConvolutionShape& shape, int threads, PackedTaps taps);

    /// The size in floats, and the making, of the packed form of weights in ONNX order.
    static int64_t packed_size(const Geometry& weights, int64_t groups);
    static void pack(const Geometry& weights, int64_t groups, const void* elements, float* packed, ThreadPool& pool);

    [[nodiscard]] size_t scratch_size() const { return padded_size() + product_.scratch_size(); }

    void run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    [[nodiscard]] size_t padded_size() const { return padding_ ? aligned_size(source_.byte_size()) : 0; }

    Geometry source_;  // What the product reads: the input or its copy.
    std::optional<Assembly> padding_;
    int64_t group_channels_;
    int64_t group_filters_;
    int64_t group_packed_size_;
    Gemm product_;
};

}  // namespace sardonyx::cpu
