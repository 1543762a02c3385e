#pragma once

#include "kernels/cpu/gemm/gemm.h"
#include "kernels/cpu/gemm/output_blocks.h"
#include "kernels/cpu/quantized/simd/block_kernels.h"

namespace sardonyx::cpu {

/// A row-major float32 matrix times weights that `BlockPacking` has laid out. No row's result depends on the others.
class PackedBlockMatMul {
public:
    /// With `may_quantize`, the rows meet evenly spaced codes as int8, in chunks that each have a scale.
    PackedBlockMatMul(int64_t rows, int64_t depth, const BlockStrips& weights, bool may_quantize, int threads);

    /// It also serves fewer rows.
    [[nodiscard]] size_t scratch_size() const;

    void run(const float* left, float* output, const Epilogue& epilogue, std::byte* scratch, ThreadPool& pool) const;

private:
    [[nodiscard]] int64_t chunks() const { return weights_.depth() / weights_.chunk_length(); }

    void quantize_rows(const float* left, std::int8_t* codes, ChunkSummary* summaries, ThreadPool& pool) const;
    void multiply(BlockStripProduct product, const OutputBlocks::Block& block) const;

    int64_t rows_;
    int64_t depth_;
    BlockStrips weights_;
    bool quantizes_;
    int threads_;
    OutputBlocks blocks_;
};

}  // namespace sardonyx::cpu
