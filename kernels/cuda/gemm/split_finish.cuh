#pragma once

#include "kernels/cuda/device/activation.cuh"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/gemm/split_pieces.cuh"

namespace sardonyx::cuda {

/// Scales the sums of a split product back, computes again those that the pieces may have spoilt, and applies the
/// epilogue. The inputs are the two float32 factors, the bias, the residual, the sums, and the scales of the rows and
/// of the columns. The sums and the scales are padded to whole packs of columns.
struct SplitFinish {
    static constexpr int kWarps = 4;
    static constexpr int kThreads = kWarps * kWarpSize;

    // A thread's tile. Those of a warp lie side by side.
    static constexpr int kRows = 4;
    static constexpr int kColumns = kPackLanes<float>;

    int64_t rows;
    int64_t columns;
    int64_t depth;
    int64_t left_stride;
    int64_t right_stride;
    int64_t sums_stride;
    Divisor blocks_across;
    UnaryFunction activation;
    bool has_bias;
    bool has_residual;

    using Tile = float[kRows * kColumns];

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        std::uint32_t block = blockIdx.x;
        const int64_t across = blocks_across.take_coordinate(block);
        const int64_t column = (across * kWarpSize + threadIdx.x) * kColumns;
        const int64_t row = (static_cast<int64_t>(block) * kWarps + threadIdx.y) * kRows;
        if (row >= rows) {
            return;
        }
        // A lane beyond the last column stays, to help the others.
        const int width = static_cast<int>(clamped(columns - column, 0, kColumns));
        Tile values{};
        const std::uint32_t doubts = width > 0 ? scale_back(at, row, column, width, values) : 0;
        settle(at, row, column, doubts, values);
        if (width > 0) {
            apply_epilogue(at, row, column, width, values);
        }
    }

private:
    /// The last row stands in for any beyond it.
    [[nodiscard]] SARDONYX_DEVICE int64_t existing(int64_t row) const { return least(row, rows - 1); }

    /// Returns a bit for each value that is in doubt.
    SARDONYX_DEVICE std::uint32_t scale_back(const Addresses& at, int64_t row, int64_t column, int width,
                                             Tile& values) const {
        const auto of_columns = load_pack<kColumns>(static_cast<const LineScale*>(at.inputs[6]) + column);
        std::uint32_t doubts = 0;
#pragma unroll
        for (int down = 0; down < kRows; ++down) {
            const int64_t own_row = existing(row + down);
            const LineScale left = static_cast<const LineScale*>(at.inputs[5])[own_row];
            const auto sums =
                load_pack<kColumns>(static_cast<const float*>(at.inputs[4]) + own_row * sums_stride + column);
#pragma unroll
            for (int lane = 0; lane < kColumns; ++lane) {
                const LineScale right = lane < width ? of_columns[lane] : LineScale{};
                // In two steps of one direction, because no float32 holds the whole factor.
                const int shift = -(left.shift + right.shift);
                const float value = sums[lane] * power_of_two(shift / 2) * power_of_two(shift - shift / 2);
                values[down * kColumns + lane] = value;

                // An infinity in a line makes the sum NaN, which is right only if the line has a NaN too.
                const float least_sure =
                    2 * ((left.is_lossy != 0 ? right.mean : 0) + (right.is_lossy != 0 ? left.mean : 0));
                const bool is_sure =
                    (std::fabs(sums[lane]) >= least_sure && std::isfinite(value)) || std::isnan(left.mean + right.mean);
                doubts |= (!is_sure && lane < width && row + down < rows ? 1U : 0U) << (down * kColumns + lane);
            }
        }
        return doubts;
    }

    /// The whole warp computes each value that a lane doubts. On ordinary data hardly any lane does.
    SARDONYX_DEVICE void settle(const Addresses& at, int64_t row, int64_t column, std::uint32_t doubts,
                                Tile& values) const {
        const int own_lane = static_cast<int>(threadIdx.x);
        for (std::uint32_t lanes = ballot(doubts != 0), lane = 0; lanes != 0; lanes >>= 1, ++lane) {
            if ((lanes & 1) == 0) {
                continue;
            }
            const int asker = static_cast<int>(lane);
            const int64_t askers_column = column + (asker - own_lane) * kColumns;
            for (std::uint32_t asked = shuffle(doubts, asker), place = 0; asked != 0; asked >>= 1, ++place) {
                if ((asked & 1) == 0) {
                    continue;
                }
                const float exact = dot_product(at, row + place / kColumns, askers_column + place % kColumns);
#pragma unroll
                for (std::uint32_t index = 0; index < kRows * kColumns; ++index) {
                    values[index] = index == place && asker == own_lane ? exact : values[index];
                }
            }
        }
    }

    [[nodiscard]] SARDONYX_DEVICE float dot_product(const Addresses& at, int64_t row, int64_t column) const {
        constexpr int kLanes = kSplitDepthMultiple;
        const float* left = static_cast<const float*>(at.inputs[0]) + row * left_stride;
        const float* right = static_cast<const float*>(at.inputs[1]) + column * right_stride;
        float sum = 0;
#pragma unroll 1
        for (int64_t first = threadIdx.x * kLanes; first < depth; first += kWarpSize * kLanes) {
            const auto xs = load_pack<kLanes>(left + first);
            const auto ys = load_pack<kLanes>(right + first);
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                sum += xs[lane] * ys[lane];
            }
        }
#pragma unroll
        for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
            sum += shuffle_xor(sum, distance);
        }
        return sum;
    }

    SARDONYX_DEVICE void apply_epilogue(const Addresses& at, int64_t row, int64_t column, int width,
                                        Tile& values) const {
        if (has_bias) {
            add(static_cast<const float*>(at.inputs[2]) + column, 0, row, width, values);
        }
        if (has_residual) {
            add(static_cast<const float*>(at.inputs[3]) + column, columns, row, width, values);
        }
        activate(activation, values);
#pragma unroll
        for (int down = 0; down < kRows; ++down) {
            float* to = static_cast<float*>(at.output) + existing(row + down) * columns + column;
            Pack<float, kColumns> results;
#pragma unroll
            for (int lane = 0; lane < kColumns; ++lane) {
                results[lane] = values[down * kColumns + lane];
                if (!has_whole_packs() && lane < width && row + down < rows) {
                    to[lane] = results[lane];
                }
            }
            if (has_whole_packs() && row + down < rows) {
                store_pack(to, results);
            }
        }
    }

    SARDONYX_DEVICE void add(const float* terms, int64_t stride, int64_t row, int width, Tile& values) const {
#pragma unroll
        for (int down = 0; down < kRows; ++down) {
            const float* from = terms + existing(row + down) * stride;
            Pack<float, kColumns> pack;
            if (has_whole_packs()) {
                pack = load_pack<kColumns>(from);
            } else {
#pragma unroll
                for (int lane = 0; lane < kColumns; ++lane) {
                    pack[lane] = from[least(lane, width - 1)];
                }
            }
#pragma unroll
            for (int lane = 0; lane < kColumns; ++lane) {
                values[down * kColumns + lane] += pack[lane];
            }
        }
    }

    [[nodiscard]] SARDONYX_DEVICE bool has_whole_packs() const { return columns % kColumns == 0; }
};

}  // namespace sardonyx::cuda
