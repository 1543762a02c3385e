#pragma once

#include "kernels/cpu/quantized/block_weights.h"

namespace sardonyx::cpu {

/// A row-major float32 matrix times block-quantised weights, of which a thread decodes only a panel at a time.
class BlockQuantizedMatMul {
public:
    struct Tensors {
        const float* left;
        BlockWeights::Memory weights;
        const float* bias;  ///< It may be null.
        float* output;
    };

    BlockQuantizedMatMul(int64_t rows, const BlockFormat& format, int threads);

    [[nodiscard]] size_t scratch_size() const;

    void run(const Tensors& tensors, std::byte* scratch, ThreadPool& pool) const;

private:
    /// For so few rows that laying the weights out as a panel would not pay.
    void multiply_column(const Tensors& tensors, int64_t column) const;

    void multiply_panel(const Tensors& tensors, int64_t first_row, int64_t first_column, float* scratch) const;

    int64_t rows_;
    BlockWeights weights_;
    int threads_;
};

}  // namespace sardonyx::cpu
