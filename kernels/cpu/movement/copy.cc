#include "kernels/cpu/movement/copy.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/fail.h"
#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/movement/copy_slice.h"
#include "kernels/cpu/movement/interleaving.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kBlockElements = 4096;

/// A block that is transposed is square if the matrix allows, so that both sides use whole cache lines.
constexpr int64_t kTransposedBlockSide = 64;

/// A row of fewer elements is not worth a loop or a call of its own.
constexpr int64_t kShortRow = 8;

using FourHalfWords [[gnu::vector_size(8)]] = std::uint16_t;
using FourWords [[gnu::vector_size(16)]] = std::uint32_t;

template <typename Word>
struct MatrixCopy {
    static constexpr auto kSize = static_cast<int64_t>(sizeof(Word));

    const std::byte* source;
    MatrixStrides from;
    Word* destination;
    MatrixStrides to;

    [[nodiscard]] const std::byte* source_at(int64_t row, int64_t column) const {
        return source + (row * from.row + column * from.column) * kSize;
    }

    /// Short rows are copied column by column. The copy of `*this` keeps the strides in registers.
    void copy_one_by_one(int64_t first_row, int64_t rows, int64_t first_column, int64_t columns) const {
        const auto copy = [*this](int64_t row, int64_t column) {
            std::memcpy(destination + row * to.row + column * to.column, source_at(row, column), kSize);
        };
        if (columns - first_column >= std::min(rows - first_row, kShortRow)) {
            for (int64_t row = first_row; row < rows; ++row) {
                for (int64_t column = first_column; column < columns; ++column) {
                    copy(row, column);
                }
            }
            return;
        }
        for (int64_t column = first_column; column < columns; ++column) {
            for (int64_t row = first_row; row < rows; ++row) {
                copy(row, column);
            }
        }
    }

    void copy_rows(int64_t rows, int64_t columns) const {
        const MatrixCopy local = *this;
        auto* const bytes = reinterpret_cast<std::byte*>(destination);
        const bool repeats = from.row == 0 && to.row == columns;
        for (int64_t row = 0; row < (repeats ? 1 : rows); ++row) {
            copy_slice(bytes + row * local.to.row * kSize, local.source_at(row, 0), columns * kSize);
        }
        for (int64_t done = 1; repeats && done < rows; done *= 2) {
            std::memcpy(destination + done * columns, destination, std::min(done, rows - done) * columns * kSize);
        }
    }

    /// Returns false, having done nothing, unless one side is very short and the other long.
    [[nodiscard]] bool transpose_narrow(int64_t rows, int64_t columns) const {
        constexpr int64_t kLongSide = 16;
        return (columns >= kLongSide && deinterleave(rows, columns, source, from.column, destination, to.row)) ||
               (rows >= kLongSide && to.row == columns && interleave(columns, rows, source, from.column, destination));
    }

    /// Takes eight rows at a time.
    void transpose_in_strips(int64_t rows, int64_t columns) const {
        int64_t row = 0;
        for (; columns >= kShortRow && row + kShortRow <= rows; row += kShortRow) {
            deinterleave(kShortRow, columns, source_at(row, 0), from.column, destination + row * to.row, to.row);
        }
        copy_one_by_one(row, rows, 0, columns);
    }

    void fill_rows(int64_t rows, int64_t columns) const {
        for (int64_t row = 0; row < rows; ++row) {
            Word word;
            std::memcpy(&word, source_at(row, 0), kSize);
            std::fill_n(destination + row * to.row, columns, word);
        }
    }

    /// Four columns by four rows, in the 128-bit registers that every processor has.
    [[gnu::always_inline]] void transpose_square(int64_t row, int64_t column) const {
        using Quad = std::conditional_t<kSize == 2, FourHalfWords, FourWords>;
        Quad in[4];
        for (int64_t index = 0; index < 4; ++index) {
            std::memcpy(&in[index], source + (row + (column + index) * from.column) * kSize, sizeof(Quad));
        }
        const Quad low01 = __builtin_shufflevector(in[0], in[1], 0, 4, 1, 5);
        const Quad high01 = __builtin_shufflevector(in[0], in[1], 2, 6, 3, 7);
        const Quad low23 = __builtin_shufflevector(in[2], in[3], 0, 4, 1, 5);
        const Quad high23 = __builtin_shufflevector(in[2], in[3], 2, 6, 3, 7);
        const Quad out[4]{
            __builtin_shufflevector(low01, low23, 0, 1, 4, 5), __builtin_shufflevector(low01, low23, 2, 3, 6, 7),
            __builtin_shufflevector(high01, high23, 0, 1, 4, 5), __builtin_shufflevector(high01, high23, 2, 3, 6, 7)};
        for (int64_t index = 0; index < 4; ++index) {
            std::memcpy(destination + (row + index) * to.row + column, &out[index], sizeof(Quad));
        }
    }

    /// Lines that lie far apart, like the planes of an image, tend to share a cache set. So the inner loop runs along
    /// the side whose lines are further apart, and finishes four of them before it starts on the next.
    void transpose_words(int64_t rows, int64_t columns) const {
        const StridedRows lines{reinterpret_cast<const float*>(source), columns, rows, from.column};
        if (kSize == sizeof(float) &&
            vector_kernels().transpose_words(lines, reinterpret_cast<float*>(destination), to.row)) {
            return;
        }
        const MatrixCopy local = *this;
        const int64_t whole_rows = rows / 4 * 4;
        const int64_t whole_columns = columns / 4 * 4;
        if (std::abs(to.row) > std::abs(from.column)) {
            for (int64_t row = 0; row < whole_rows; row += 4) {
                for (int64_t column = 0; column < whole_columns; column += 4) {
                    local.transpose_square(row, column);
                }
            }
        } else {
            for (int64_t column = 0; column < whole_columns; column += 4) {
                for (int64_t row = 0; row < whole_rows; row += 4) {
                    local.transpose_square(row, column);
                }
            }
        }
        copy_one_by_one(0, whole_rows, whole_columns, columns);
        copy_one_by_one(whole_rows, rows, 0, columns);
    }
};

template <typename Word>
void copy_words(int64_t rows, int64_t columns, const void* source, MatrixStrides from, void* destination,
                MatrixStrides to) {
    const MatrixCopy<Word> copy{static_cast<const std::byte*>(source), from, static_cast<Word*>(destination), to};
    if (to.column == 1 && from.column == 1) {
        copy.copy_rows(rows, columns);
    } else if (to.column == 1 && from.column == 0) {
        copy.fill_rows(rows, columns);
    } else if (to.column != 1 || from.row != 1 || rows == 1) {
        copy.copy_one_by_one(0, rows, 0, columns);
    } else if (!copy.transpose_narrow(rows, columns)) {
        sizeof(Word) == 2 || sizeof(Word) == 4 ? copy.transpose_words(rows, columns)
                                               : copy.transpose_in_strips(rows, columns);
    }
}

/// The axis to copy along with the innermost one: where the source is contiguous, if that is elsewhere.
size_t choose_row_axis(const Geometry& source) {
    const size_t last_outer = source.rank() - 2;
    if (std::abs(source.strides.back()) <= 1) {
        return last_outer;
    }
    const auto contiguous = std::ranges::find(source.strides, 1);
    return std::min<size_t>(contiguous - source.strides.begin(), last_outer);
}

}  // namespace

void copy_matrix(size_t element_size, int64_t rows, int64_t columns, const void* source, MatrixStrides source_strides,
                 void* destination, MatrixStrides destination_strides) {
    if (rows == 0 || columns == 0) {
        return;
    }
    switch (element_size) {
        case 1:
            return copy_words<std::uint8_t>(rows, columns, source, source_strides, destination, destination_strides);
        case 2:
            return copy_words<std::uint16_t>(rows, columns, source, source_strides, destination, destination_strides);
        case 4:
            return copy_words<std::uint32_t>(rows, columns, source, source_strides, destination, destination_strides);
        case 8:
            return copy_words<std::uint64_t>(rows, columns, source, source_strides, destination, destination_strides);
        default:
            fail(ErrorCode::kNotImplemented, "elements of {} bytes cannot be copied", element_size);
    }
}

StridedCopy::StridedCopy(const Geometry& source, const Geometry& destination)
    : element_size_(static_cast<int64_t>(element_size(destination.type))) {
    if (destination.element_count() == 0) {
        return;
    }
    const Layout order = destination.nearest_layout();
    std::array sides{source.in_order_of(order), destination.in_order_of(order)};
    coalesce(sides);
    if (sides[0].rank() == 1) {
        for (Geometry& side : sides) {
            side.shape.insert(0, 1);
            side.strides.insert(0, 0);
        }
    }
    const auto& [from, to] = sides;
    const size_t row_axis = choose_row_axis(from);
    const size_t column_axis = from.rank() - 1;
    source_stack_ = from.without_axis(column_axis).without_axis(row_axis);
    destination_stack_ = to.without_axis(column_axis).without_axis(row_axis);
    source_strides_ = {from.strides[row_axis], from.strides[column_axis]};
    destination_strides_ = {to.strides[row_axis], to.strides[column_axis]};
    rows_ = from.shape[row_axis];
    columns_ = from.shape[column_axis];

    const bool transposes = std::abs(source_strides_.column) > 1 && rows_ > 1;
    block_columns_ = std::min(columns_, kBlockElements / (transposes ? std::min(rows_, kTransposedBlockSide) : 1));
    block_rows_ = std::min(rows_, kBlockElements / block_columns_);
}

void StridedCopy::run(const void* source, void* destination, ThreadPool& pool) const {
    const int64_t blocks_across = ceil_divide(columns_, block_columns_);
    const int64_t blocks_per_matrix = ceil_divide(rows_, block_rows_) * blocks_across;
    const int64_t cost = block_rows_ * block_columns_ / (source_strides_.column == 1 ? 4 : 1) + 20;
    pool.parallel_for(source_stack_.element_count() * blocks_per_matrix, cost, [&](WorkRange range) {
        for (int64_t block = range.begin; block < range.end; ++block) {
            const int64_t matrix = block / blocks_per_matrix;
            const int64_t row = block % blocks_per_matrix / blocks_across * block_rows_;
            const int64_t column = block % blocks_across * block_columns_;
            const auto byte_offset = [&](const Geometry& stack, MatrixStrides strides) {
                return (stack.offset_of(matrix) + row * strides.row + column * strides.column) * element_size_;
            };
            copy_matrix(element_size_, std::min(block_rows_, rows_ - row), std::min(block_columns_, columns_ - column),
                        static_cast<const std::byte*>(source) + byte_offset(source_stack_, source_strides_),
                        source_strides_,
                        static_cast<std::byte*>(destination) + byte_offset(destination_stack_, destination_strides_),
                        destination_strides_);
        }
    });
}

}  // namespace sardonyx::cpu
