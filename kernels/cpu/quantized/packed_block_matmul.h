#pragma once

#include "kernels/cpu/gemm/gemm.h"
#include "kernels/cpu/gemm/output_blocks.h"
#include "kernels/cpu/quantized/block_weights.h"
#include "kernels/cpu/quantized/simd/integer_kernels.h"

namespace sardonyx::cpu {

/// A row-major float32 matrix times linear 4-bit or 8-bit block weights that were packed into strips.
class PackedBlockMatMul {
public:
    /// In bytes. Zero points, if there are any, must be packed like the codes.
    static int64_t packed_size(const BlockFormat& format, bool has_zero_points);
    static void pack(const BlockWeights& weights, const BlockWeights::Memory& memory, std::byte* packed,
                     ThreadPool& pool);
    static BlockStrips strips_in(const BlockFormat& format, bool has_zero_points, const std::byte* packed);

    /// With `may_quantize`, the rows meet 4-bit weights as int8, in chunks of at most 32 that each have a scale.
    PackedBlockMatMul(int64_t rows, int64_t depth, const BlockStrips& weights, bool may_quantize, int threads);

    [[nodiscard]] size_t scratch_size() const;

    void run(const float* left, float* output, const Epilogue& epilogue, std::byte* scratch, ThreadPool& pool) const;

private:
    enum class Method : std::uint8_t {
        kCodes,
        kOneRow,  ///< Weights become floats in registers.
        kPanels,  ///< They are decoded a panel at a time, for the float32 tile.
    };

    [[nodiscard]] int64_t padded_depth() const { return weights_.blocks * weights_.block_size; }
    [[nodiscard]] int64_t chunk_length() const { return std::min(weights_.block_size, kMaxChunkLength); }
    [[nodiscard]] int64_t chunks() const { return padded_depth() / chunk_length(); }

    void quantize_rows(const float* left, std::int8_t* codes, ChunkSummary* summaries, ThreadPool& pool) const;
    void multiply_strips(BlockStripProduct product, const OutputBlocks::Block& block) const;
    void multiply_panels(const BlockStripProduct& product, const OutputBlocks::Block& block, float* panel) const;

    int64_t rows_;
    int64_t depth_;
    BlockStrips weights_;
    Method method_;
    int threads_;
    OutputBlocks blocks_;
};

}  // namespace sardonyx::cpu
