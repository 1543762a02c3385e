#pragma once

#include "kernels/cuda/device/words.cuh"

namespace sardonyx::cuda {

template <size_t kAxes>
struct RowCopy {
    RowWords words;
    Walk<2, kAxes> rows;  ///< Of the destination and the source, in bytes.
    int64_t output_offset;
    int input;

    SARDONYX_DEVICE Move operator()(const Addresses& at, int64_t index) const {
        const int64_t within = words.take_offset(index);
        const auto row = rows.offsets(index);
        return {input_bytes(at, input, row[1] + within), output_bytes(at, output_offset + row[0] + within)};
    }
};

/// Several copies in one launch, each with blocks of its own.
struct RowCopies {
    static constexpr int kThreads = kMoverThreads;

    /// With more, the arguments of a launch would grow large.
    static constexpr size_t kAxes = 3;

    int count;
    std::array<unsigned, kMaxInputs + 1> first_blocks;
    std::array<RowCopy<kAxes>, kMaxInputs> copies;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        int part = 0;
        while (blockIdx.x >= first_blocks[part + 1]) {
            ++part;
        }
        move_block(copies[part], at, blockIdx.x - first_blocks[part]);
    }
};

/// How matrices whose rows have no gaps on either side are cut for transposing. Rows and columns are those of the
/// source. Tiles of a thin matrix, such as three channels of an image, are long.
struct TransposeTiles {
    static constexpr int kThreads = 256;
    static constexpr int kPerThread = 8;
    static constexpr int kTileElements = kThreads * kPerThread;

    int64_t rows;
    int64_t columns;
    int64_t source_stride;
    int64_t destination_stride;
    Divisor tile_rows;
    Divisor tile_columns;
    Extent tiles_down;
    Extent tiles_across;
    Walk<2> matrices;  ///< Of the destination and the source.

    /// An odd one spreads a column over the banks.
    [[nodiscard]] constexpr std::uint32_t pitch() const { return tile_columns.value() | 1; }
};

/// A tile passes through shared memory, so that both the reads and the writes are of neighbours.
template <typename Word>
struct TiledTranspose : TransposeTiles {
    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        int64_t matrix = blockIdx.x;
        const int64_t top = tiles_down.take_coordinate(matrix) * tile_rows.value();
        const int64_t left = tiles_across.take_coordinate(matrix) * tile_columns.value();
        const auto first = matrices.offsets(matrix);
        const auto height = static_cast<std::uint32_t>(least(rows - top, tile_rows.value()));
        const auto width = static_cast<std::uint32_t>(least(columns - left, tile_columns.value()));
        read_tile(static_cast<const Word*>(at.inputs[0]) + first[1] + top * source_stride + left, height, width);
        barrier();
        write_tile(static_cast<Word*>(at.output) + first[0] + left * destination_stride + top, height, width);
    }

    SARDONYX_DEVICE void read_tile(const Word* source, std::uint32_t height, std::uint32_t width) const {
        Word words[kPerThread];
#pragma unroll
        for (int turn = 0; turn < kPerThread; ++turn) {
            std::uint32_t row = turn * kThreads + threadIdx.x;
            const std::uint32_t column = tile_columns.take_coordinate(row);
            words[turn] = row < height && column < width ? source[row * source_stride + column] : Word{};
        }
#pragma unroll
        for (int turn = 0; turn < kPerThread; ++turn) {
            std::uint32_t row = turn * kThreads + threadIdx.x;
            const std::uint32_t column = tile_columns.take_coordinate(row);
            if (row < height) {
                dynamic_shared<Word>()[row * pitch() + column] = words[turn];
            }
        }
    }

    SARDONYX_DEVICE void write_tile(Word* destination, std::uint32_t height, std::uint32_t width) const {
#pragma unroll
        for (int turn = 0; turn < kPerThread; ++turn) {
            std::uint32_t column = turn * kThreads + threadIdx.x;
            const std::uint32_t row = tile_rows.take_coordinate(column);
            if (row < height && column < width) {
                destination[column * destination_stride + row] = dynamic_shared<Word>()[row * pitch() + column];
            }
        }
    }
};

}  // namespace sardonyx::cuda
