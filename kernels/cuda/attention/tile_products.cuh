#pragma once

#include "kernels/cuda/attention/tiling.cuh"
#include "kernels/cuda/device/tf32.cuh"

// The two products of attention, as one warp computes them from tiles in shared memory.
//
// A float32 is split into two TF32 numbers, and a product is high * high + high * low + low * high. What that leaves
// out is about 2^-22 of it. An infinity splits into NaN, which `RowResult` notices. Tensor cores round their sums
// towards zero, so the small terms have sums of their own, and no sum stays on them for longer than one tile.

namespace sardonyx::cuda {

/// Both products skip the padding of a large tile in steps of so many columns.
inline constexpr int kColumnStep = 32;

template <int kCount>
struct SplitFloats {
    std::uint32_t high[kCount];
    std::uint32_t low[kCount];

    SARDONYX_DEVICE void set(int index, float value) {
        high[index] = nearest_tf32(value);
        low[index] = bits_as<std::uint32_t>(value - bits_as<float>(high[index]));
    }
};

/// The right operand is the two words from `first` on.
template <int kCount>
SARDONYX_DEVICE void add_split_product(float (&large)[4], float (&small)[4], const SplitFloats<4>& left,
                                       const SplitFloats<kCount>& right, int first = 0) {
    mma<Tf32>(small, left.low, right.high[first], right.high[first + 1]);
    mma<Tf32>(large, left.high, right.high[first], right.high[first + 1]);
    mma<Tf32>(small, left.high, right.low[first], right.low[first + 1]);
}

SARDONYX_DEVICE SplitFloats<4> load_split_matrices(const float* row) {
    std::uint32_t words[4];
    load_matrices(words, row);
    SplitFloats<4> split;
#pragma unroll
    for (int index = 0; index < 4; ++index) {
        split.set(index, bits_as<float>(words[index]));
    }
    return split;
}

template <typename Tiling>
class TileProducts {
    using T = typename Tiling::T;
    using Scores = typename Tiling::Scores;
    using Sums = typename Tiling::Sums;

public:
    /// scores += queries x transposed keys, over the first `width` columns.
    static SARDONYX_DEVICE void add_scores(Scores& scores, const T* queries, const T* keys, int width) {
        const int lane = lane_index();
        queries += lane % 16 * kStride + lane / 16 * kPackLanes<T>;
        keys += (lane / 16 * 8 + lane % 8) * kStride + lane / 8 % 2 * kPackLanes<T>;
        [[maybe_unused]] Scores small;
        constexpr int kUnrolled = kSkipsPadding ? kColumnStep : Tiling::kSize;
#pragma unroll 1
        for (int first = 0; first < (kSkipsPadding ? width : kUnrolled); first += kUnrolled) {
#pragma unroll
            for (int column = 0; column < kUnrolled; column += 2 * kPackLanes<T>) {
                if constexpr (Tiling::kIsFloat32) {
                    add_split_step(scores, small, queries + first + column, keys + first + column);
                } else {
                    add_step(scores, queries + first + column, keys + first + column);
                }
            }
        }
        if constexpr (Tiling::kIsFloat32) {
#pragma unroll
            for (int index = 0; index < 2 * Scores::kPerRow; ++index) {
                scores.at(index % 2, index / 2) += small.at(index % 2, index / 2);
            }
        }
    }

    /// sums += weights x values, in the first `width` columns.
    static SARDONYX_DEVICE void add_values(Sums& sums, const Scores& weights, const T* values, int width) {
        if constexpr (Tiling::kIsFloat32) {
            add_split_values(sums, weights, values, width);
        } else {
            add_narrow_values(sums, weights, values, width);
        }
    }

    /// Writes this lane's share of one of its rows.
    static SARDONYX_DEVICE void store_sums(Sums& sums, int row, float* destination) {
        const int quarter = lane_index() % 4;
        if constexpr (Tiling::kIsFloat32) {
#pragma unroll
            for (int run = 0; run < Sums::kPerRow / 4; ++run) {
                const int first = run / 2 * 8 + run % 2;
                const float four[]{sums.at(row, first), sums.at(row, first + 2), sums.at(row, first + 4),
                                   sums.at(row, first + 6)};
                store_floats(destination + run / 2 * kColumnStep + (2 * quarter + run % 2) * 4, four);
            }
        } else {
#pragma unroll
            for (int index = 0; index < Sums::kPerRow; index += 2) {
                const float two[]{sums.at(row, index), sums.at(row, index + 1)};
                store_floats(destination + Sums::column_of(index) + 2 * quarter, two);
            }
        }
    }

private:
    static constexpr int kStride = Tiling::kStride;
    static constexpr int kBands = Tiling::kBands;
    static constexpr int kKeys = Tiling::kWarpKeys;
    static constexpr bool kSkipsPadding = Tiling::kSize > 64;
    static_assert(!Tiling::kIsFloat32 || kBands == 1);

    static SARDONYX_DEVICE void add_step(Scores& scores, const T* queries, const T* keys) {
        std::uint32_t left[kBands][4];
#pragma unroll
        for (int band = 0; band < kBands; ++band) {
            load_matrices(left[band], queries + band * kBandRows * kStride);
        }
#pragma unroll
        for (int block = 0; block < kKeys / 8; block += 2) {
            std::uint32_t right[4];
            load_matrices(right, keys + block * 8 * kStride);
#pragma unroll
            for (int band = 0; band < kBands; ++band) {
                mma<T>(scores.blocks[band][block], left[band], right[0], right[1]);
                mma<T>(scores.blocks[band][block + 1], left[band], right[2], right[3]);
            }
        }
    }

    static SARDONYX_DEVICE void add_split_step(Scores& large, Scores& small, const float* queries, const float* keys) {
        const SplitFloats<4> left = load_split_matrices(queries);
#pragma unroll
        for (int block = 0; block < kKeys / 8; block += 2) {
            const SplitFloats<4> right = load_split_matrices(keys + block * 8 * kStride);
            add_split_product(large.blocks[0][block], small.blocks[0][block], left, right, 0);
            add_split_product(large.blocks[0][block + 1], small.blocks[0][block + 1], left, right, 2);
        }
    }

    static SARDONYX_DEVICE void add_narrow_values(Sums& sums, const Scores& weights, const T* values, int width) {
        // Two neighbouring 16x8 results already lie as one 16x16 left operand.
        std::uint32_t left[kBands][kKeys / 16][4];
#pragma unroll
        for (int band = 0; band < kBands; ++band) {
#pragma unroll
            for (int word = 0; word < kKeys / 4; ++word) {
                const float(&four)[4] = weights.blocks[band][word / 2];
                left[band][word / 4][word % 4] = pair_of<T>(four[word % 2 * 2], four[word % 2 * 2 + 1]);
            }
        }
        values += lane_index() % 16 * kStride + lane_index() / 16 * 8;
#pragma unroll
        for (int first = 0; first < Tiling::kSize; first += kColumnStep) {
            if (kSkipsPadding && first >= width) {
                continue;
            }
#pragma unroll
            for (int turn = 0; turn < kKeys / 8; ++turn) {
                const int step = turn / 2;
                const int column = first + turn % 2 * 16;
                std::uint32_t right[4];
                load_matrices<true>(right, values + step * 16 * kStride + column);
#pragma unroll
                for (int band = 0; band < kBands; ++band) {
                    mma<T>(sums.blocks[band][column / 8], left[band][step], right[0], right[1]);
                    mma<T>(sums.blocks[band][column / 8 + 1], left[band][step], right[2], right[3]);
                }
            }
        }
    }

    /// No matrix load transposes float32, so both axes are taken in the order that suits plain loads. Words t and t + 4
    /// of the depth are the keys 2t and 2t + 1, whose weights a lane has already. Column g of the b-th of four blocks
    /// is the value's column 4g + b.
    static SARDONYX_DEVICE void add_split_values(Sums& sums, const Scores& weights, const float* values, int width) {
        SplitFloats<4> left[kKeys / 8];
#pragma unroll
        for (int word = 0; word < kKeys / 2; ++word) {
            left[word / 4].set(word % 4, weights.blocks[0][word / 4][word % 2 * 2 + word / 2 % 2]);
        }
        values += lane_index() % 4 * 2 * kStride + lane_index() / 4 * 4;
#pragma unroll
        for (int first = 0; first < Tiling::kSize; first += kColumnStep) {
            if (kSkipsPadding && first >= width) {
                continue;
            }
            float large[4][4] = {};
            float small[4][4] = {};
#pragma unroll
            for (int step = 0; step < kKeys / 8; ++step) {
                const Pack<float> even = load_pack<4>(values + step * 8 * kStride + first);
                const Pack<float> odd = load_pack<4>(values + (step * 8 + 1) * kStride + first);
#pragma unroll
                for (int block = 0; block < 4; ++block) {
                    SplitFloats<2> right;
                    right.set(0, even[block]);
                    right.set(1, odd[block]);
                    add_split_product(large[block], small[block], left[step], right);
                }
            }
#pragma unroll
            for (int index = 0; index < 16; ++index) {
                const int block = index / 4;
                sums.blocks[0][first / 8 + block][index % 4] += large[block][index % 4] + small[block][index % 4];
            }
        }
    }
};

}  // namespace sardonyx::cuda
