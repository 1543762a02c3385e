#pragma once

#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device_traits.h"
#include "kernels/cuda/implicit_gemm/product_ending.cuh"
#include "kernels/cuda/implicit_gemm/tile_loader.cuh"

// An `ImplicitProduct` on tensor cores. A block streams the factors of one tile through shared memory and keeps its
// sums in registers. They then pass through shared memory once, so that neighbouring threads write neighbouring
// columns.
//
// The arithmetic has:
//
//     Element, Sum                   the types of the factors and of the sums
//     kTurnsTogether                 how many of a warp's turns at a stage have room in its registers
//     filler(at)                     the element that stands in the padding
//     Sums<kRowFragments>            a lane's sums, which start as zeros
//     add(sums, left, right)         adds the products of a warp's fragments
//     sums.pair(row, column, side)   two neighbouring sums of a fragment, from row g or from row g + 8
//     sums.margin(row, side)         optional: a lane's share in a number that goes with the whole row
//
// The epilogue has:
//
//     ending                         a `FloatEnding`
//     columns(at, first, length)     what it needs for some columns, which are counted through all matrices
//     write(at, factors, columns, place, run, staged, fetched)

namespace sardonyx::cuda {

using LeftFragment = std::uint32_t[4];

/// The low and high words of each fragment of columns in turn.
using RightFragments = std::uint32_t[2 * kWarpColumnFragments];

/// Some columns of a row of a tile, as the warps have left them in shared memory.
template <typename Sum, typename Tile>
struct StagedSums {
    const Sum* row;
    int column;

    [[nodiscard]] SARDONYX_DEVICE ColumnPack<Sum> sums() const { return over_slices(column); }

    [[nodiscard]] SARDONYX_DEVICE Sum margin() const {
        const ColumnPack<Sum> shares = over_slices(Tile::kColumns);
        return shares[0] + shares[1] + shares[2] + shares[3];
    }

private:
    [[nodiscard]] SARDONYX_DEVICE ColumnPack<Sum> over_slices(int first) const {
        ColumnPack<Sum> total = load_pack<kFinishedColumns>(row + first);
#pragma unroll
        for (int slice = 1; slice < Tile::kSlices; ++slice) {
            const auto part = load_pack<kFinishedColumns>(row + slice * Tile::kRows * Tile::kSumsPerRow + first);
#pragma unroll
            for (int lane = 0; lane < kFinishedColumns; ++lane) {
                total[lane] += part[lane];
            }
        }
        return total;
    }
};

template <typename Tile, typename Arithmetic, typename Ending>
struct ImplicitGemm {
    static constexpr int kThreads = Tile::kThreads;
    static constexpr int kResidentBlocks = 2;

    using Sum = typename Arithmetic::Sum;
    using Sums = typename Arithmetic::template Sums<Tile::kRowFragments>;

    ImplicitFactors factors;
    Arithmetic arithmetic;
    Ending epilogue;
    Divisor column_tiles;
    Divisor row_tiles;
    int64_t output_matrix_stride;
    int64_t output_row_stride;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        // Blocks that run together share their rows, which then come from the cache.
        std::uint32_t tile = blockIdx.x;
        const int64_t column = int64_t{column_tiles.take_coordinate(tile)} * Tile::kColumns;
        const int64_t row = int64_t{row_tiles.take_coordinate(tile)} * Tile::kRows;
        const ProductPlace corner{tile, row, column};

        Sums sums{};
        multiply(at, corner, sums);
        barrier();
        put_aside(sums);
        barrier();
        finish(at, corner);
    }

private:
    SARDONYX_DEVICE void multiply(const Addresses& at, const ProductPlace& corner, Sums& sums) const {
        const TileLoader<typename Arithmetic::Element, Tile> loader(factors, at, corner, arithmetic.filler(at));
        const auto stage_of = [](std::uint32_t step) {
            return dynamic_shared<std::byte>() + step % Tile::kStages * Tile::kStageBytes;
        };
        constexpr std::uint32_t kLead = Tile::kStages - 1;
        const std::uint32_t steps = (factors.depth_chunks + Tile::kChunks - 1) / Tile::kChunks;
#pragma unroll 1
        for (std::uint32_t step = 0; step < steps + kLead; ++step) {
            if (step >= kLead) {
                // The oldest stage has arrived, and every warp has left the one that is filled next.
                wait_for_copies<kLead - 1>();
                barrier();
            }
            if (step < steps) {
                loader.load(stage_of(step), step);
            }
            commit_copies();
            if (step >= kLead) {
                multiply_stage(stage_of(step - kLead), sums);
            }
        }
    }

    SARDONYX_DEVICE void multiply_stage(const std::byte* stage, Sums& sums) const {
        const unsigned lane = threadIdx.x % kWarpSize;
        const typename Tile::Warp warp = Tile::own_warp();
#pragma unroll Arithmetic::kTurnsTogether
        for (int turn = 0; turn < Tile::kTurns; ++turn) {
            const unsigned chunk = 2 * (turn * Tile::kSlices + warp.slice);
            RightFragments right;
#pragma unroll
            for (int pair = 0; pair < kWarpColumnFragments / 2; ++pair) {
                const unsigned line = Tile::kRows + warp.column + (2 * pair + lane / 16) * kMmaColumns + lane % 8;
                std::uint32_t words[4];
                load_matrices(words, stage + Tile::chunk_offset(line, chunk + lane / 8 % 2));
#pragma unroll
                for (int word = 0; word < 4; ++word) {
                    right[4 * pair + word] = words[word];
                }
            }
            LeftFragment left[Tile::kRowFragments];
#pragma unroll
            for (int fragment = 0; fragment < Tile::kRowFragments; ++fragment) {
                const unsigned line = warp.row + fragment * kMmaRows + lane % 16;
                load_matrices(left[fragment], stage + Tile::chunk_offset(line, chunk + lane / 16));
            }
            arithmetic.add(sums, left, right);
        }
    }

    static SARDONYX_DEVICE void put_aside(const Sums& sums) {
        const int lane = static_cast<int>(threadIdx.x % kWarpSize);
        const typename Tile::Warp warp = Tile::own_warp();
        Sum* const first = dynamic_shared<Sum>() + (warp.slice * Tile::kRows + warp.row + lane / 4) * Tile::kSumsPerRow;
#pragma unroll
        for (int eighth = 0; eighth < 2 * Tile::kRowFragments; ++eighth) {
            Sum* const row = first + 8 * eighth * Tile::kSumsPerRow;
#pragma unroll
            for (int column = 0; column < kWarpColumnFragments; ++column) {
                store_pack(row + warp.column + column * kMmaColumns + lane % 4 * 2,
                           sums.pair(eighth / 2, column, eighth % 2));
            }
            if constexpr (requires { sums.margin(0, 0); }) {
                if (warp.column == 0) {
                    row[Tile::kColumns + lane % 4] = sums.margin(eighth / 2, eighth % 2);
                }
            }
        }
    }

    SARDONYX_DEVICE void finish(const Addresses& at, const ProductPlace& corner) const {
        constexpr int kThreadsPerRow = Tile::kColumns / kFinishedColumns;
        constexpr int kRowsPerPass = kThreads / kThreadsPerRow;
        constexpr int kPassesTogether = least(Tile::kRows / kRowsPerPass, 4);
        const int column = static_cast<int>(threadIdx.x % kThreadsPerRow) * kFinishedColumns;
        ProductPlace place{corner.matrix, corner.row, corner.column + column};
        if (place.column >= factors.columns) {
            return;
        }
        const int length = static_cast<int>(least(factors.columns - place.column, kFinishedColumns));
        const int rows = static_cast<int>(least(factors.rows - corner.row, Tile::kRows));
        const auto columns = epilogue.columns(at, corner.matrix * factors.columns + place.column, length);
        const int64_t offset = corner.matrix * output_matrix_stride + corner.row * output_row_stride + place.column;
        const auto run_of = [&](int row) { return OutputRun{offset + row * output_row_stride, length}; };
#pragma unroll 1
        for (int first = threadIdx.x / kThreadsPerRow; first < rows; first += kPassesTogether * kRowsPerPass) {
            ColumnPack<float> fetched[kPassesTogether];
#pragma unroll
            for (int pass = 0; pass < kPassesTogether; ++pass) {
                fetched[pass] = epilogue.ending.fetch(at, run_of(least(first + pass * kRowsPerPass, rows - 1)));
            }
#pragma unroll
            for (int pass = 0; pass < kPassesTogether; ++pass) {
                if (const int row = first + pass * kRowsPerPass; row < rows) {
                    place.row = corner.row + row;
                    const StagedSums<Sum, Tile> staged{dynamic_shared<Sum>() + row * Tile::kSumsPerRow, column};
                    epilogue.write(at, factors, columns, place, run_of(row), staged, fetched[pass]);
                }
            }
        }
    }
};

template <typename Tile>
int64_t tile_count(const ImplicitProduct& product) {
    return product.matrices * ceil_divide(product.rows(), Tile::kRows) * ceil_divide(product.columns, Tile::kColumns);
}

template <typename Tile, typename Arithmetic, typename Ending>
Job multiply_in_tiles_of(const ImplicitProduct& product, const Arithmetic& arithmetic, const Ending& epilogue) {
    const ImplicitGemm<Tile, Arithmetic, Ending> kernel{ImplicitFactors(product),
                                                        arithmetic,
                                                        epilogue,
                                                        Divisor(ceil_divide(product.columns, Tile::kColumns)),
                                                        Divisor(ceil_divide(product.rows(), Tile::kRows)),
                                                        product.output_matrix_stride,
                                                        product.output_row_stride};
    return job_of(kernel,
                  {blocks_for(tile_count<Tile>(product), 1), Tile::kThreads, Tile::kStages * Tile::kStageBytes});
}

/// The product must have short indices, and an output that is not empty.
template <typename Arithmetic, typename Ending>
Job multiply_in_tiles(const DeviceTraits& device, const ImplicitProduct& product, const Arithmetic& arithmetic,
                      const Ending& epilogue) {
    // A small tile has an eighth of the sums of a large one, and reads nearly three times as much for each. So it is
    // the quicker until a multiprocessor has about three of them, if the depth gives all of its warps something to do.
    constexpr int64_t kMostSmallTilesEach = 3;
    const bool is_deep = product.taps() * product.chunks_per_tap() >= SmallProductTile::kChunks / 2;
    if (is_deep && tile_count<SmallProductTile>(product) <= kMostSmallTilesEach * device.multiprocessors) {
        return multiply_in_tiles_of<SmallProductTile>(product, arithmetic, epilogue);
    }
    return multiply_in_tiles_of<LargeProductTile>(product, arithmetic, epilogue);
}

}  // namespace sardonyx::cuda
