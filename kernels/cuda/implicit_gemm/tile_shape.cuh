#pragma once

#include "kernels/cuda/device/indices.cuh"
#include "kernels/cuda/implicit_gemm/implicit_product.h"

namespace sardonyx::cuda {

/// One `mma` multiplies so many rows by so many columns, over two chunks of the depth.
inline constexpr int kMmaRows = 16;
inline constexpr int kMmaColumns = 8;

inline constexpr int kWarpColumnFragments = 4;

/// The part of a product that a block computes, and how its warps share it. Each has some fragments of rows by 32
/// columns. With several slices, warps also take turns along the depth, and their sums are added at the end.
template <int kFragments, int kRowWarps, int kColumnWarps, int kDepthSlices, int kPipelineStages>
struct ProductTile {
    static constexpr int kRowFragments = kFragments;
    static constexpr int kWarpRows = kRowFragments * kMmaRows;
    static constexpr int kWarpColumns = kWarpColumnFragments * kMmaColumns;
    static constexpr int kRows = kRowWarps * kWarpRows;
    static constexpr int kColumns = kColumnWarps * kWarpColumns;
    static constexpr int kSlices = kDepthSlices;
    static constexpr int kThreads = kRowWarps * kColumnWarps * kSlices * kWarpSize;

    // A stage holds some chunks of each row, and then of each column. Every warp has two turns at it.
    static constexpr int kStages = kPipelineStages;
    static constexpr int kTurns = 2;
    static constexpr int kChunks = 2 * kTurns * kSlices;
    static constexpr int kStageBytes = (kRows + kColumns) * kChunks * kDepthChunkBytes;

    // At the end, the same memory holds the rows of sums of each slice. Their margins keep them on different banks.
    static constexpr int kSumsPerRow = kColumns + 8;
    static_assert(kSlices * kRows * kSumsPerRow * 4 <= kStages * kStageBytes);

    struct Warp {
        int row;
        int column;
        int slice;
    };

    [[nodiscard]] static SARDONYX_DEVICE Warp own_warp() {
        const int warp = static_cast<int>(threadIdx.x / kWarpSize);
        return {warp % kRowWarps * kWarpRows, warp / kRowWarps % kColumnWarps * kWarpColumns,
                warp / (kRowWarps * kColumnWarps) % kSlices};
    }

    /// Where a chunk is in its stage. The swizzle puts the same chunk of eight neighbouring lines on different banks.
    [[nodiscard]] static SARDONYX_DEVICE unsigned chunk_offset(unsigned line, unsigned chunk) {
        constexpr unsigned kPeriod = least(kChunks, 8);
        return (line * kChunks + (chunk ^ (line * kPeriod / 8 % kPeriod))) * unsigned{kDepthChunkBytes};
    }
};

/// 128 by 64.
using LargeProductTile = ProductTile<4, 2, 2, 1, 4>;

/// 32 by 32, which spreads a product with few rows over the whole GPU.
using SmallProductTile = ProductTile<2, 1, 1, 4, 3>;

}  // namespace sardonyx::cuda
