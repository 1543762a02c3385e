#include "kernels/cpu/quantized/integer_gemm.h"

#include <algorithm>
#include <array>

#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "core/threading/checkpoint.h"
#include "kernels/cpu/quantized/simd/quantized_kernels.h"
#include "kernels/cpu/simd/vectorized.h"

namespace sardonyx::cpu {
namespace {

// A block of each operand and of the sums fit the second-level cache together, and a panel the first.
constexpr int64_t kBlockRows = 128;
constexpr int64_t kBlockDepth = 384;
constexpr int64_t kBlockColumns = 192;

template <typename Code>
void subtract_as(const std::byte* code_bytes, int64_t code_stride, const std::byte* zero_point_bytes,
                 int64_t zero_point_stride, int64_t count, std::int16_t* __restrict differences) {
    const auto* codes = reinterpret_cast<const Code*>(code_bytes);
    const auto* zero_points = reinterpret_cast<const Code*>(zero_point_bytes);
    if (zero_point_stride == 0 && code_stride == 1) {
        vectorized([=, zero_point = *zero_points] {
            std::transform(codes, codes + count, differences,
                           [=](Code code) { return static_cast<std::int16_t>(code - zero_point); });
        });
    } else if (zero_point_stride == 0) {
        for (int64_t index = 0; index < count; ++index) {
            differences[index] = codes[index * code_stride] - *zero_points;
        }
    } else {
        for (int64_t index = 0; index < count; ++index) {
            differences[index] = codes[index * code_stride] - zero_points[index * zero_point_stride];
        }
    }
}

}  // namespace

struct alignas(kAlignment) IntegerGemm::Workspace {
    std::array<std::int16_t, kBlockRows * kBlockDepth> left;
    std::array<std::int16_t, kBlockDepth * kBlockColumns> panels;
    std::array<std::int32_t, kBlockRows * kBlockColumns> sums;
};

IntegerGemm::IntegerGemm(const Dimensions& dimensions, int threads) : dimensions_(dimensions), threads_(threads) {}

size_t IntegerGemm::scratch_size() const {
    return static_cast<size_t>(threads_) * sizeof(Workspace);
}

void IntegerGemm::run(RowReader left, RowReader right, std::int32_t* output, std::byte* scratch,
                      ThreadPool& pool) const {
    const int64_t rows = dimensions_.rows;
    const int64_t columns = dimensions_.columns;
    const int64_t row_blocks = ceil_divide(rows, kBlockRows);
    const int64_t column_blocks = ceil_divide(columns, kBlockColumns);
    // Reading the right operand costs as much as multiplying it by several rows.
    // About 16 multiply-adds a cycle. Widening a weight takes a cycle, as 16 more rows would.
    const int64_t cost =
        (std::min(rows, kBlockRows) + 16) * std::min(columns, kBlockColumns) * (dimensions_.depth + 1) / 16;
    pool.parallel_for(dimensions_.count * row_blocks * column_blocks, cost, [&](WorkRange range) {
        Workspace& workspace = reinterpret_cast<Workspace*>(scratch)[range.thread];
        for (int64_t index = range.begin; index < range.end; ++index) {
            const int64_t first_row = index / column_blocks % row_blocks * kBlockRows;
            const int64_t first_column = index % column_blocks * kBlockColumns;
            const Task task{.matrix = index / column_blocks / row_blocks,
                            .first_row = first_row,
                            .rows = std::min(kBlockRows, rows - first_row),
                            .first_column = first_column,
                            .columns = std::min(kBlockColumns, columns - first_column)};
            sum_block(task, left, right, workspace);
            for (int64_t row = 0; row < task.rows; ++row) {
                std::copy_n(workspace.sums.data() + row * kBlockColumns, task.columns,
                            output + (task.matrix * rows + first_row + row) * columns + first_column);
            }
        }
    });
}

void IntegerGemm::sum_block(const Task& task, RowReader left, RowReader right, Workspace& workspace) const {
    const QuantizedKernels& kernels = quantized_kernels();
    const int64_t width = round_up(task.columns, kernels.panel_width);
    std::array<std::int16_t, kBlockColumns> even{};
    std::array<std::int16_t, kBlockColumns> odd{};
    std::fill_n(workspace.sums.begin(), task.rows * kBlockColumns, 0);

    for (int64_t first = 0; first < dimensions_.depth; first += kBlockDepth) {
        const int64_t depth = std::min(kBlockDepth, dimensions_.depth - first);
        const int64_t even_depth = round_up(depth, 2);
        checkpoint(depth * (task.rows + 16) * width / 16);
        for (int64_t row = 0; row < task.rows; ++row) {
            std::int16_t* factors = workspace.left.data() + row * even_depth;
            factors[even_depth - 1] = 0;  // Cancels whatever stands for the missing step of an odd depth.
            left({task.matrix, task.first_row + row, first, depth}, factors);
        }
        for (int64_t step = 0; step < depth; step += 2) {
            right({task.matrix, first + step, task.first_column, task.columns}, even.data());
            if (step + 1 < depth) {
                right({task.matrix, first + step + 1, task.first_column, task.columns}, odd.data());
            }
            kernels.interleave(even.data(), odd.data(), width, workspace.panels.data() + step * kernels.panel_width,
                               even_depth * kernels.panel_width);
        }
        for (int64_t column = 0; column < width; column += kernels.panel_width) {
            kernels.multiply_panel({.left = workspace.left.data(),
                                    .rows = task.rows,
                                    .pairs = even_depth / 2,
                                    .panel = workspace.panels.data() + column * even_depth,
                                    .sums = workspace.sums.data() + column,
                                    .sums_stride = kBlockColumns});
        }
    }
}

void subtract_zero_points(bool is_signed, const std::byte* codes, int64_t code_stride, const std::byte* zero_points,
                          int64_t zero_point_stride, int64_t count, std::int16_t* differences) {
    const auto subtract = is_signed ? subtract_as<std::int8_t> : subtract_as<std::uint8_t>;
    subtract(codes, code_stride, zero_points, zero_point_stride, count, differences);
}

}  // namespace sardonyx::cpu
