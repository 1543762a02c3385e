#pragma once

#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/team.cuh"

namespace sardonyx::cuda {

/// The sizes of a tile are multiples of this, which is what tensor cores take.
inline constexpr int kTileUnit = 16;

/// A row-major matrix in shared memory. It starts at a multiple of 32 bytes, and its rows at multiples of 16.
struct Tile {
    void* data;
    int stride;
};

/// Which product of tiles to form. The result is float32, whatever the operands are.
enum class TileForm : std::uint8_t {
    kTimesTransposed,  ///< result = left x transposed right
    kAccumulate,       ///< result += left x right
};

struct TileProduct {
    Tile left;
    Tile right;
    Tile result;
    int rows;
    int columns;
    int depth;
};

/// The sums that one thread keeps in registers.
using QuadSquare = std::array<Quad, kQuadLanes>;

template <ElementType kType>
SARDONYX_DEVICE QuadSquare load_square(const Tile& tile, int row, int row_step, int column) {
    const auto quad = [&](int index) {
        return load_aligned_quad(kType, tile.data, (row + index * row_step) * tile.stride + column);
    };
    return {quad(0), quad(1), quad(2), quad(3)};
}

/// Four rows of the result from `row`, and four columns from `column` that are `column_step` apart.
template <ElementType kType, TileForm kForm>
SARDONYX_DEVICE QuadSquare multiply_square(const TileProduct& product, int row, int column, int column_step) {
    constexpr bool kTransposed = kForm == TileForm::kTimesTransposed;
    QuadSquare sums{};
    for (int start = 0; start < product.depth; start += kQuadLanes) {
        const QuadSquare left = load_square<kType>(product.left, row, 1, start);
        const QuadSquare right = kTransposed ? load_square<kType>(product.right, column, column_step, start)
                                             : load_square<kType>(product.right, start, 1, column);
        const auto add_to_row = [&](int index) {
            return each_lane([&](int lane) {
                const auto term = [&](int step) {
                    return left[index][step] * (kTransposed ? right[lane][step] : right[step][lane]);
                };
                return sums[index][lane] + term(0) + term(1) + term(2) + term(3);
            });
        };
        sums = {add_to_row(0), add_to_row(1), add_to_row(2), add_to_row(3)};
    }
    return sums;
}

/// The caller synchronises the team before and after.
template <ElementType kType, TileForm kForm>
SARDONYX_DEVICE void multiply_tiles(const TileProduct& product, const Team& team) {
    {
        // Neighbouring threads take neighbouring rows of a transposed operand, which lie in different banks.
        constexpr bool kTransposed = kForm == TileForm::kTimesTransposed;
        const int across = product.columns / kQuadLanes;
        const int column_step = kTransposed ? across : 1;
        for (int square = team.rank(); square < product.rows / kQuadLanes * across; square += team.size()) {
            const int row = square / across * kQuadLanes;
            const int column = square % across * (kTransposed ? 1 : kQuadLanes);
            const QuadSquare sums = multiply_square<kType, kForm>(product, row, column, column_step);
            float* const corner = static_cast<float*>(product.result.data) + row * product.result.stride + column;
            for (int index = 0; index < kQuadLanes; ++index) {
                for (int lane = 0; lane < kQuadLanes; ++lane) {
                    float& result = corner[index * product.result.stride + lane * column_step];
                    result = kTransposed ? sums[index][lane] : result + sums[index][lane];
                }
            }
        }
    }
}

}  // namespace sardonyx::cuda
