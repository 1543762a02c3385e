#pragma once

#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/quantized/block_chunks.cuh"
#include "kernels/cuda/quantized/block_weights.cuh"

namespace sardonyx::cuda {

/// Each row adds to the arithmetic. Beyond so many, `BlockTiles` has less.
inline constexpr int kMaxGemvRows = 4;

/// A few rows times weights whose blocks are whole chunks, and whose zero points are codes. A block of threads takes a
/// few columns, and each thread a chunk of the depth of all of those, so that it has 4 KiB on the way for each warp.
/// Constant weights are fetched while the kernel before still runs.
template <int kBits, template <int> typename Chunk>
struct BlockGemv {
    static constexpr int kMaxWarps = 8;
    static constexpr int kThreads = kMaxWarps * kWarpSize;
    static constexpr int kResidentBlocks = 2;
    static constexpr bool kWaitsItself = true;
    static constexpr int kColumns = kBits == 8 ? 4 : 8;

    QuantizedColumns weights;
    SumWriter writer;
    int rows;
    bool fetches_early;
    std::uint32_t unknown_zero = 0;  ///< The compiler cannot tell that it is.

    [[nodiscard]] Grid grid() const {
        const int64_t spans = ceil_divide(weights.depth, kChunk * kWarpSize);
        const auto warps = static_cast<unsigned>(ceil_divide(spans, ceil_divide(spans, kMaxWarps)));
        return {blocks_for(weights.columns, kColumns), warps * kWarpSize, warps * rows * kColumns * sizeof(float)};
    }

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const int thread = static_cast<int>(threadIdx.x);
        const int threads = static_cast<int>(blockDim.x);
        const int chunks = static_cast<int>(weights.depth / kChunk);
        const int results = rows * kColumns;
        float* const partial_sums = dynamic_shared<float>();  // [warp, row, column]
        if (!fetches_early) {
            wait_for_earlier_kernels();
        }
#pragma unroll 1
        for (int first = 0; first < chunks; first += threads) {
            const int chunk = least(first + thread, chunks - 1);
            Fetched fetched = fetch(at, chunk);
            wait_for_earlier_kernels();
#pragma unroll 1
            for (int row = 0; row < rows; ++row) {
                const float sum = multiply(at, fetched, row, chunk, first + thread < chunks);
                if (thread % kWarpSize < kColumns) {
                    float& partial = partial_sums[thread / kWarpSize * results + row * kColumns + thread % kWarpSize];
                    partial = first == 0 ? sum : partial + sum;
                }
                if (row + 1 < rows) {
                    fetched.pretend_to_change(unknown_zero);
                }
            }
        }
        barrier();
        for (int result = thread; result < results; result += threads) {
            float sum = 0;
            for (int warp = 0; warp < threads / kWarpSize; ++warp) {
                sum += partial_sums[warp * results + result];
            }
            if (const int64_t column = first_column() + result % kColumns; column < weights.columns) {
                writer.write(at, result / kColumns, column, sum);
            }
        }
    }

private:
    struct Fetched {
        ChunkCodes<kBits> codes[kColumns];
        float scales[kColumns];
        std::uint32_t zero_points[kColumns];

        /// The compiler would otherwise decode the weights once for all rows, and spill them.
        SARDONYX_DEVICE void pretend_to_change(std::uint32_t zero) {
#pragma unroll
            for (int index = 0; index < kColumns; ++index) {
#pragma unroll
                for (std::uint32_t& word : codes[index].lanes) {
                    word ^= zero;
                }
                zero_points[index] ^= zero;
            }
        }
    };

    [[nodiscard]] SARDONYX_DEVICE int first_column() const { return static_cast<int>(blockIdx.x) * kColumns; }

    /// The branches lie outside the loops, so that no load waits for another.
    [[nodiscard]] SARDONYX_DEVICE Fetched fetch(const Addresses& at, int chunk) const {
        using Word = std::conditional_t<kBits == 2, uint2, uint4>;
        constexpr int kWords = sizeof(ChunkCodes<kBits>) / sizeof(Word);
        const int block = (chunk * kChunk) >> weights.block_shift;
        // A `BlockFormat` has no size above 2^29. In 32 bits, an offset takes one instruction.
        const int blocks = static_cast<int>(weights.blocks);
        const int chunks_per_column = (blocks << weights.block_shift) / kChunk;
        const int last_column = static_cast<int>(weights.columns) - 1;
        const auto each_column = [&](const auto& visit) {
#pragma unroll
            for (int index = 0; index < kColumns; ++index) {
                visit(index, int64_t{least(first_column() + index, last_column)});
            }
        };
        Fetched fetched;
        each_column([&](int index, int64_t column) {
            const Word* from = static_cast<const Word*>(at.inputs[1]) + (column * chunks_per_column + chunk) * kWords;
            Word words[kWords];
#pragma unroll
            for (int word = 0; word < kWords; ++word) {
                words[word] = load_streaming(from + word);
            }
            fetched.codes[index] = bits_as<ChunkCodes<kBits>>(words);
            fetched.zero_points[index] = 1U << (kBits - 1);
        });
        std::uint16_t narrow_scales[kColumns]{};
        if (weights.scale_type == ElementType::kFloat32) {
            each_column([&](int index, int64_t column) {
                fetched.scales[index] = static_cast<const float*>(at.inputs[4])[column * blocks + block];
            });
        } else {
            each_column([&](int index, int64_t column) {
                narrow_scales[index] = static_cast<const std::uint16_t*>(at.inputs[4])[column * blocks + block];
            });
        }
        if (at.inputs[5] != nullptr) {
            each_column([&](int index, int64_t column) {
                fetched.zero_points[index] = weights.packed_zero_point(at, column, block);
            });
        }
        if (weights.scale_type != ElementType::kFloat32) {
            each_column([&](int index, int64_t /*column*/) {
                fetched.scales[index] = widen(weights.scale_type, narrow_scales[index]);
            });
        }
        return fetched;
    }

    /// Returns the warp's sum for the column whose index is the lane's, modulo `kColumns`.
    [[nodiscard]] SARDONYX_DEVICE float multiply(const Addresses& at, const Fetched& fetched, int row, int chunk,
                                                 bool counts) const {
        const int64_t offset = row * weights.depth + chunk * kChunk;
        float elements[kChunk];
        if (writer.type == ElementType::kFloat32) {
            load_floats(static_cast<const float*>(at.inputs[0]) + offset, elements);
        } else if (writer.type == ElementType::kFloat16) {
            load_floats(static_cast<const __half*>(at.inputs[0]) + offset, elements);
        } else {
            load_floats(static_cast<const __nv_bfloat16*>(at.inputs[0]) + offset, elements);
        }
        const Chunk<kBits> data(elements);
        float sums[kColumns];
#pragma unroll
        for (int index = 0; index < kColumns; ++index) {
            const float sum = data.times(fetched.codes[index], fetched.zero_points[index]) * fetched.scales[index];
            sums[index] = counts ? sum : 0;
        }

        // In each exchange a lane gives up half of its columns, and gets its partner's part of the other half.
#pragma unroll
        for (int distance = kColumns / 2; distance > 0; distance /= 2) {
            const bool keeps_upper = (threadIdx.x & distance) != 0;
#pragma unroll
            for (int index = 0; index < kColumns / 2; ++index) {
                if (index < distance) {
                    const float lower = sums[index];
                    const float upper = sums[index + distance];
                    sums[index] = (keeps_upper ? upper : lower) + shuffle_xor(keeps_upper ? lower : upper, distance);
                }
            }
        }
#pragma unroll
        for (int distance = kColumns; distance < kWarpSize; distance *= 2) {
            sums[0] += shuffle_xor(sums[0], distance);
        }
        return sums[0];
    }
};

}  // namespace sardonyx::cuda
