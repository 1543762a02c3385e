#pragma once

#include "kernels/cuda/device/indices.cuh"
#include "kernels/cuda/device/packs.cuh"

namespace sardonyx::cuda {

/// The rows of one product on tensor cores.
inline constexpr int kBandRows = 16;

/// How many rows a block takes. It always has four warps.
enum BlockRows : std::uint8_t {
    kFewRows = kBandRows,       ///< The warps share one band, and each takes a quarter of every tile of keys.
    kSomeRows = 4 * kBandRows,  ///< Each warp has a band.
    kManyRows = 8 * kBandRows,  ///< Each has two, which halves the reads of shared memory.
};

/// A head that is larger goes through the tiles in several slices.
template <typename T>
inline constexpr int kLargestTileSize = std::is_same_v<T, float> ? 128 : 256;

/// A warp's share of a float32 matrix, as `mma` holds it. With g = lane / 4 and t = lane % 4, a lane's `at(row, index)`
/// is the matrix's row `8 * row + g` and column `column_of(index) + 2 * t`.
template <int kBands, int kColumns>
struct Fragments {
    static constexpr int kRows = 2 * kBands;
    static constexpr int kPerRow = kColumns / 4;

    float blocks[kBands][kColumns / 8][4] = {};

    static constexpr int column_of(int index) { return index / 2 * 8 + index % 2; }

    SARDONYX_DEVICE float& at(int row, int index) { return blocks[row / 2][index / 2][row % 2 * 2 + index % 2]; }
};

SARDONYX_DEVICE int lane_index() {
    return static_cast<int>(threadIdx.x % kWarpSize);
}

/// The sizes of one form of flash attention. Heads are padded with zeros to `kSize`.
template <typename Element, int kTileSize, BlockRows kBlockRows>
struct AttentionTiling {
    using T = Element;
    static constexpr bool kIsFloat32 = std::is_same_v<T, float>;
    static constexpr int kSize = kTileSize;
    static constexpr int kRows = kBlockRows;

    static constexpr int kWarps = 4;
    static constexpr int kThreads = kWarps * kWarpSize;
    static constexpr int kKeyWarps = kBlockRows == kFewRows ? kWarps : 1;
    static constexpr int kWarpRows = kRows * kKeyWarps / kWarps;
    static constexpr int kBands = kWarpRows / kBandRows;

    // As many keys as registers and shared memory have room for.
    static constexpr int kKeysOfWholeTile = kIsFloat32 || kSize > 128 ? 32 : 64;
    static constexpr int kKeysOfQuarterTile = kIsFloat32 || kSize > 64 ? 16 : 32;
    static constexpr int kWarpKeys = kKeyWarps == 1 ? kKeysOfWholeTile : kKeysOfQuarterTile;
    static constexpr int kKeys = kWarpKeys * kKeyWarps;

    /// Sixteen bytes behind each token put the eight rows of a matrix load in different banks.
    static constexpr int kStride = kSize + kPackLanes<T>;

    using Scores = Fragments<kBands, kWarpKeys>;
    using Sums = Fragments<kBands, kSize>;
};

}  // namespace sardonyx::cuda
