#pragma once

#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/quantized/block_chunks.cuh"
#include "kernels/cuda/quantized/block_weights.cuh"

namespace sardonyx::cuda {

/// Beyond so many rows, decoding the weights into memory for the library costs less than reading the data again and
/// again.
inline constexpr int kMaxTiledRows = 64;

/// Some rows times weights in the formats of `BlockGemv`, on tensor cores. The codes are decoded in registers, to small
/// integers that every type holds exactly, and each chunk's product is scaled afterwards. The warps of a block share
/// out the depth.
///
/// The weights are the left operand of `mma`. The order along the depth is free, so a lane takes eight neighbours.
template <typename T>
struct BlockTiles {
    static constexpr int kWarps = 8;
    static constexpr int kThreads = kWarps * kWarpSize;
    static constexpr int kResidentBlocks = std::is_same_v<T, float> ? 1 : 2;
    static constexpr int kBands = 2;      ///< Of 16 columns.
    static constexpr int kRowGroups = 4;  ///< Of 8 rows.
    static constexpr int kColumns = 16 * kBands;
    static constexpr int kRows = 8 * kRowGroups;

    QuantizedColumns weights;
    SumWriter writer;
    int rows;

    [[nodiscard]] Grid grid() const {
        return {dim3(blocks_for(weights.columns, kColumns), blocks_for(rows, kRows)), kThreads,
                sizeof(float) * kWarps * kRows * kColumns};
    }

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const int warp = static_cast<int>(threadIdx.x / kWarpSize);
        const int chunks = static_cast<int>(weights.depth / kChunk);
        const int own_chunks = ceil_divide(chunks, kWarps);
        float sums[kBands][kRowGroups][4] = {};
#pragma unroll 1
        for (int chunk = warp * own_chunks; chunk < least((warp + 1) * own_chunks, chunks); ++chunk) {
            add_chunk(at, chunk, sums);
        }

        float* const partial_sums = dynamic_shared<float>();  // [warp, row, column]
#pragma unroll
        for (int index = 0; index < kBands * kRowGroups * 4; ++index) {
            const int band = index / 4 / kRowGroups;
            const int group = index / 4 % kRowGroups;
            const int row = 8 * group + 2 * quarter() + index % 2;
            partial_sums[(warp * kRows + row) * kColumns + 16 * band + index % 4 / 2 * 8 + eighth()] =
                sums[band][group][index % 4];
        }
        barrier();
#pragma unroll 1
        for (auto result = static_cast<int>(threadIdx.x); result < kRows * kColumns; result += kThreads) {
            float sum = 0;
            for (int other = 0; other < kWarps; ++other) {
                sum += partial_sums[other * kRows * kColumns + result];
            }
            const int row = first_row() + result / kColumns;
            if (const int64_t column = first_column() + result % kColumns; row < rows && column < weights.columns) {
                writer.write(at, row, column, sum);
            }
        }
    }

private:
    static constexpr bool kIsFloat32 = std::is_same_v<T, float>;
    static constexpr int kGroup = QuantizedColumns::kGroup;

    /// A lane's share of a chunk, of a column or of a row.
    using Words = Pack<std::uint32_t, kGroup * sizeof(T) / 4>;

    static SARDONYX_DEVICE int quarter() { return static_cast<int>(threadIdx.x % 4); }
    static SARDONYX_DEVICE int eighth() { return static_cast<int>(threadIdx.x % kWarpSize / 4); }
    static SARDONYX_DEVICE int first_row() { return static_cast<int>(blockIdx.y) * kRows; }
    static SARDONYX_DEVICE int64_t first_column() { return int64_t{blockIdx.x} * kColumns; }

    /// Converting an integer takes four times as long as adding, so a code is given the exponent at which it counts.
    [[nodiscard]] SARDONYX_DEVICE Words decode(std::uint64_t codes, float zero_point) const {
        constexpr float kLeavesIntegerInLowBits = 0x1p23F;
        float numbers[kGroup];
#pragma unroll
        for (int lane = 0; lane < kGroup; ++lane) {
            const std::uint32_t code = weights.code(static_cast<std::uint32_t>(codes >> (lane * weights.bits)));
            numbers[lane] = bits_as<float>(code | bits_as<std::uint32_t>(kLeavesIntegerInLowBits)) -
                            (kLeavesIntegerInLowBits + zero_point);
        }
        if constexpr (kIsFloat32) {
            return bits_as<Words>(numbers);
        } else {
            return {pair_of<T>(numbers[0], numbers[1]), pair_of<T>(numbers[2], numbers[3]),
                    pair_of<T>(numbers[4], numbers[5]), pair_of<T>(numbers[6], numbers[7])};
        }
    }

    /// A float32 goes in as two TF32 numbers, the first of which is zero unless it is finite.
    static SARDONYX_DEVICE void add_step(float (&product)[4], const std::uint32_t (&left)[4], std::uint32_t first,
                                         std::uint32_t second) {
        if constexpr (kIsFloat32) {
            const auto high = [](std::uint32_t word) {
                return std::isfinite(bits_as<float>(word)) ? word & ~0x1FFFU : 0;
            };
            const auto low = [&](std::uint32_t word) {
                return bits_as<std::uint32_t>(bits_as<float>(word) - bits_as<float>(high(word)));
            };
            mma<Tf32>(product, left, low(first), low(second));
            mma<Tf32>(product, left, high(first), high(second));
        } else {
            mma<T>(product, left, first, second);
        }
    }

    SARDONYX_DEVICE void add_chunk(const Addresses& at, int chunk, float (&sums)[kBands][kRowGroups][4]) const {
        const int first = chunk * kChunk + quarter() * kGroup;
        const int block = first >> weights.block_shift;
        Words columns[2 * kBands];
        float scales[2 * kBands];
#pragma unroll
        for (int index = 0; index < 2 * kBands; ++index) {
            const int64_t column = least(first_column() + 8 * index + eighth(), weights.columns - 1);
            columns[index] = decode(weights.codes_from(at, column, first), weights.zero_point(at, column, block));
            scales[index] = weights.scale(at, column, block);
        }
#pragma unroll
        for (int group = 0; group < kRowGroups; ++group) {
            if (first_row() + 8 * group >= rows) {
                return;
            }
            const int row = least(first_row() + 8 * group + eighth(), rows - 1);
            const auto data =
                bits_as<Words>(load_pack<kGroup>(static_cast<const T*>(at.inputs[0]) + row * weights.depth + first));
#pragma unroll
            for (int band = 0; band < kBands; ++band) {
                const Words& upper = columns[2 * band];
                const Words& lower = columns[2 * band + 1];
                float product[4] = {};
#pragma unroll
                for (int word = 0; word < static_cast<int>(sizeof(Words) / 4); word += 2) {
                    add_step(product, {upper[word], lower[word], upper[word + 1], lower[word + 1]}, data[word],
                             data[word + 1]);
                }
#pragma unroll
                for (int index = 0; index < 4; ++index) {
                    sums[band][group][index] += product[index] * scales[2 * band + index / 2];
                }
            }
        }
    }
};

}  // namespace sardonyx::cuda
