#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/conv/sliding_walk.h"
#include "kernels/cpu/conv/window_walk.h"
#include "kernels/cpu/gemm/output_blocks.h"
#include "kernels/cpu/quantized/byte_weights.h"

// Convolutions of int8 or uint8 codes with packed weights, into a channels-last output. Their sums are exact.

namespace sardonyx::cpu {

struct ByteOperands {
    const std::uint8_t* input;
    std::uint8_t zero_point;  ///< As it lies in memory, like the codes.

    /// What becomes of each sum. An 8-bit output admits no activation but a clamp, and an int32 one no epilogue.
    ElementType output_type;
    const float* scales;
    int64_t scale_step;
    Epilogue epilogue;
    ByteCoding output_coding;
    void* output;
};

/// A product whose rows are windows of the input, like `Convolution`. With no spatial axes it is a matrix product.
class ByteConvolution {
public:
    ByteConvolution(const ConvolutionShape& shape, const ByteWeights& weights, int threads);

    /// Of a matrix product: the same for another number of dense rows. It shares the table of steps.
    [[nodiscard]] ByteConvolution with_rows(int64_t rows, int threads) const;

    [[nodiscard]] size_t scratch_size() const;

    void run(const ByteOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    void cut_into_blocks(int threads);
    [[nodiscard]] size_t padded_size() const;
    [[nodiscard]] bool recodes() const;

    /// The input, padded and then made unsigned and as wide as the weights, as far as it needs to be.
    const std::uint8_t* prepare_source(const ByteOperands& operands, std::byte* scratch, ThreadPool& pool) const;

    void run_block(const ByteOperands& operands, const std::uint8_t* source, int64_t group,
                   const OutputBlocks::Block& block, std::byte* share) const;

    ByteWeights weights_;
    Geometry source_;  // The input, or its padded copy.
    std::optional<Assembly> padding_;
    Geometry rows_;
    std::shared_ptr<const std::vector<int64_t>> step_offsets_;
    OutputBlocks blocks_;
    int64_t threads_ = 1;
    int64_t tiles_size_ = 0;  // Of the rows that a thread gathers for AMX, or zero without it.
};

/// One filter for each channel of a channels-last input. The output may not be the residual.
class DepthwiseByteConvolution {
public:
    /// In elements. `filters` is in ONNX order, and has one zero point for each.
    static int64_t packed_size(const Geometry& filters);
    static void pack(const Geometry& filters, const void* elements, std::span<const int64_t> zero_points,
                     std::int16_t* packed);

    DepthwiseByteConvolution(const ConvolutionShape& shape, const std::int16_t* weights, int threads);

    [[nodiscard]] size_t scratch_size() const { return sliding_ ? walk_.channels() : walk_.scratch_size(); }

    void run(const ByteOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    WindowWalk walk_;
    std::optional<SlidingWalk> sliding_;  // For the windows that it suits.
    ElementType type_;
    const std::int16_t* weights_;
};

}  // namespace sardonyx::cpu
