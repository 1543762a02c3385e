#include "kernels/cpu/packing.h"

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"
#include "kernels/cpu/simd/vector_kernels.h"
#include "kernels/cpu/strided.h"

namespace sardonyx::cpu {
namespace {

const void* advanced(const void* floats, int64_t count) {
    return static_cast<const std::byte*>(floats) + count * static_cast<int64_t>(sizeof(float));
}

/// Packs some rows of one panel, and returns their end.
float* pack_rows(int64_t rows, int64_t columns, const void* source, MatrixStrides strides, float* panel) {
    const int64_t width = round_up(columns, vector_kernels().lanes);
    if (width != columns) {
        std::fill_n(panel, rows * width, 0.0F);
    }
    copy_matrix(sizeof(float), rows, columns, source, strides, panel, {width, 1});
    return panel + rows * width;
}

}  // namespace

int64_t packed_size(int64_t depth, int64_t columns) {
    return checked_multiply(depth, round_up(columns, vector_kernels().lanes));
}

void pack_matrix(int64_t depth, int64_t columns, const void* source, MatrixStrides strides, float* packed) {
    const int64_t width = vector_kernels().panel_width;
    for (int64_t column = 0; column < columns; column += width) {
        packed = pack_rows(depth, std::min(width, columns - column), advanced(source, column * strides.column), strides,
                           packed);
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
    const MatrixStrides strides{rows.strides.back(), matrices.strides.back()};
    const int64_t width = vector_kernels().panel_width;
    const int64_t panels = ceil_divide(columns, width);

    pool.parallel_for(stack.element_count() * panels, depth * width, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            const int64_t matrix = index / panels;
            const int64_t column = index % panels * width;
            const void* first = advanced(source, stack.offset_of(matrix) + column * strides.column);
            float* next = packed + matrix * packed_size(depth, columns) + column * depth;
            for (int64_t row = 0; row < depth; row += run_length) {
                next = pack_rows(run_length, std::min(width, columns - column), advanced(first, rows.offset_of(row)),
                                 strides, next);
            }
        }
    });
}

}  // namespace sardonyx::cpu
