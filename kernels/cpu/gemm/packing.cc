#include "kernels/cpu/gemm/packing.h"

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {
namespace {

/// Copies the rows of a panel from a matrix of one type.
struct PanelWriter {
    ElementType type;
    MatrixStrides strides;

    [[nodiscard]] int64_t bytes_of(int64_t elements) const {
        return elements * int64_t{sizeof(float)} / weights_per_float(type);
    }

    /// Returns the end of what it wrote.
    std::byte* write(int64_t rows, int64_t columns, const std::byte* source, std::byte* panel) const {
        const int64_t width = round_up(columns, vector_kernels().lanes);
        if (width != columns) {
            std::fill_n(panel, bytes_of(rows * width), std::byte{0});
        }
        if (type == ElementType::kBFloat16) {
            for (const int64_t half : {0, 1}) {
                copy_matrix(bytes_of(1), rows / 2, columns, source + bytes_of(half * strides.row),
                            {2 * strides.row, strides.column}, panel + bytes_of(half), {2 * width, 2});
            }
        } else {
            copy_matrix(bytes_of(1), rows, columns, source, strides, panel, {width, 1});
        }
        return panel + bytes_of(rows * width);
    }
};

}  // namespace

int64_t packed_size(int64_t depth, int64_t columns, ElementType type) {
    return ceil_divide(checked_multiply(depth, round_up(columns, vector_kernels().lanes)), weights_per_float(type));
}

void pack_matrix(int64_t depth, int64_t columns, const void* source, MatrixStrides strides, float* packed) {
    pack_block({ElementType::kFloat32, {depth, columns}, {strides.row, strides.column}}, source, 0, 0, depth, packed);
}

void pack_block(const Geometry& block, const void* source, int64_t first_row, int64_t first_column, int64_t depth,
                float* packed) {
    const PanelWriter writer{block.type, {block.strides[0], block.strides[1]}};
    const int64_t width = vector_kernels().panel_width;
    for (int64_t column = 0; column < block.shape[1]; column += width) {
        const int64_t columns = std::min(width, block.shape[1] - column);
        const int64_t start = (first_column + column) * depth + first_row * round_up(columns, vector_kernels().lanes);
        writer.write(block.shape[0], columns,
                     static_cast<const std::byte*>(source) + writer.bytes_of(column * writer.strides.column),
                     reinterpret_cast<std::byte*>(packed) + writer.bytes_of(start));
    }
}

void pack_matrices(const Geometry& matrices, size_t depth_axes, const void* source, float* packed, ThreadPool& pool) {
    if (matrices.element_count() == 0) {
        return;
    }
    const size_t column_axis = matrices.rank() - 1;
    const Geometry stack = matrices.axes(0, column_axis - depth_axes);
    const Geometry rows = coalesced(matrices.axes(stack.rank(), column_axis));
    const int64_t depth = rows.element_count();
    const int64_t run_length = rows.shape.back();
    const int64_t columns = matrices.shape.back();
    const PanelWriter writer{matrices.type, {rows.strides.back(), matrices.strides.back()}};
    const int64_t width = vector_kernels().panel_width;
    const int64_t panels = ceil_divide(columns, width);

    // A few long panels are cut along the depth too. Pairs of bfloat16 need an even number of rows.
    constexpr int64_t kPieceRows = 1024;
    const int64_t pieces = run_length == depth ? ceil_divide(depth, kPieceRows) : 1;
    pool.parallel_for(stack.element_count() * panels * pieces, depth / pieces * width, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            const int64_t matrix = index / pieces / panels;
            const int64_t column = index / pieces % panels * width;
            const int64_t count = std::min(width, columns - column);
            const int64_t first_row = index % pieces * kPieceRows;
            const int64_t end_row = pieces > 1 ? std::min(first_row + kPieceRows, depth) : depth;
            const std::byte* first = static_cast<const std::byte*>(source) +
                                     writer.bytes_of(stack.offset_of(matrix) + column * writer.strides.column);
            std::byte* next = reinterpret_cast<std::byte*>(packed + matrix * packed_size(depth, columns, writer.type)) +
                              writer.bytes_of(column * depth + first_row * round_up(count, vector_kernels().lanes));
            for (int64_t row = first_row; row < end_row; row += run_length) {
                next = writer.write(std::min(run_length, end_row - row), count,
                                    first + writer.bytes_of(rows.offset_of(row)), next);
            }
        }
    });
}

}  // namespace sardonyx::cpu
