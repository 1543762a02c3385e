#include "kernels/cpu/quantized/block_quantized_matmul.h"

#include <algorithm>

#include "core/rounding.h"
#include "kernels/cpu/gemm/packing.h"
#include "kernels/cpu/quantized/simd/quantized_kernels.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kMaxRowsWithoutPanels = 8;
constexpr int64_t kRowsPerTask = 264;

/// In floats. A thread has room for two: the decoded columns and their packed form.
int64_t decoded_panel_size() {
    return kMaxDecodedCodes * vector_kernels().panel_width;
}

}  // namespace

BlockQuantizedMatMul::BlockQuantizedMatMul(int64_t rows, const BlockFormat& format, int threads)
    : rows_(rows), weights_(format), threads_(threads) {}

size_t BlockQuantizedMatMul::scratch_size() const {
    return static_cast<size_t>(2 * decoded_panel_size() * threads_) * sizeof(float);
}

void BlockQuantizedMatMul::run(const Tensors& tensors, std::byte* scratch, ThreadPool& pool) const {
    weights_.check(tensors.weights);
    const int64_t depth = weights_.format().depth;
    const int64_t columns = weights_.format().columns;
    if (rows_ <= kMaxRowsWithoutPanels || depth == 0) {
        pool.parallel_for(columns, (depth + 1) * (rows_ + 4) / 8, [&](WorkRange range) {
            for (int64_t column = range.begin; column < range.end; ++column) {
                multiply_column(tensors, column);
            }
        });
        return;
    }
    const int64_t width = vector_kernels().panel_width;
    const int64_t panels = ceil_divide(columns, width);
    // About 16 multiply-adds a cycle. Expanding a weight takes a cycle, as 16 more rows would.
    const int64_t cost = depth * width * (std::min(rows_, kRowsPerTask) + 16) / 16;
    pool.parallel_for(ceil_divide(rows_, kRowsPerTask) * panels, cost, [&](WorkRange range) {
        float* own_scratch = reinterpret_cast<float*>(scratch) + 2 * decoded_panel_size() * range.thread;
        for (int64_t task = range.begin; task < range.end; ++task) {
            multiply_panel(tensors, task / panels * kRowsPerTask, task % panels * width, own_scratch);
        }
    });
}

void BlockQuantizedMatMul::multiply_column(const Tensors& tensors, int64_t column) const {
    const int64_t depth = weights_.format().depth;
    const int64_t columns = weights_.format().columns;
    for (int64_t row = 0; row < rows_; ++row) {
        tensors.output[row * columns + column] = tensors.bias != nullptr ? tensors.bias[column] : 0;
    }
    alignas(kAlignment) std::array<float, kMaxDecodedCodes> decoded;
    for (int64_t first = 0; first < depth; first += kMaxDecodedCodes) {
        const int64_t count = std::min(kMaxDecodedCodes, depth - first);
        weights_.decode(tensors.weights, column, first, count, decoded.data());
        for (int64_t row = 0; row < rows_; ++row) {
            tensors.output[row * columns + column] +=
                quantized_kernels().dot(tensors.left + row * depth + first, decoded.data(), count);
        }
    }
}

void BlockQuantizedMatMul::multiply_panel(const Tensors& tensors, int64_t first_row, int64_t first_column,
                                          float* scratch) const {
    const int64_t depth = weights_.format().depth;
    const int64_t columns = weights_.format().columns;
    const int64_t rows = std::min(kRowsPerTask, rows_ - first_row);
    const int64_t width = std::min(vector_kernels().panel_width, columns - first_column);
    std::array<int64_t, kRowsPerTask> row_offsets;
    for (int64_t row = 0; row < rows; ++row) {
        row_offsets[row] = (first_row + row) * depth;
    }
    float* decoded = scratch;
    float* panel = scratch + decoded_panel_size();
    float* output = tensors.output + first_row * columns + first_column;

    for (int64_t first = 0; first < depth; first += kMaxDecodedCodes) {
        const DepthRun steps{first, std::min(kMaxDecodedCodes, depth - first)};
        for (int64_t column = 0; column < width; ++column) {
            weights_.decode(tensors.weights, first_column + column, first, steps.length,
                            decoded + column * kMaxDecodedCodes);
        }
        pack_matrix(steps.length, width, decoded, {1, kMaxDecodedCodes}, panel);
        vector_kernels().multiply_panel(
            {.left = tensors.left,
             .row_offsets = {row_offsets.data(), static_cast<size_t>(rows)},
             .runs = {&steps, 1},
             .panel = panel,
             .columns = width,
             .bias = first == 0 && tensors.bias != nullptr ? tensors.bias + first_column : nullptr,
             .addend = first == 0 ? nullptr : output,
             .addend_stride = columns,
             .output = output,
             .output_stride = columns});
    }
}

}  // namespace sardonyx::cpu
