#pragma once

#include "kernels/cuda/device/activation.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/packs.cuh"
#include "kernels/cuda/device/team.cuh"

// Weights that are quantised in blocks, in every linear format of `BlockFormat`. The inputs are those of
// `multiply_by_blocks`.

namespace sardonyx::cuda {

struct QuantizedColumns {
    /// So many codes are read at once. They never straddle two blocks, unless there are group indices.
    static constexpr int kGroup = 8;

    int64_t depth;
    int64_t columns;
    int64_t blocks;  ///< In one column.
    int bits;
    int block_shift;  ///< The base-two logarithm of the size of a block.
    ElementType scale_type;
    ElementType zero_point_type;
    bool has_groups;

    /// A group of a column's codes from `first`, which is a multiple of `kGroup`. Any past the depth are garbage.
    [[nodiscard]] SARDONYX_DEVICE std::uint64_t codes_from(const Addresses& at, int64_t column, int64_t first) const {
        const int64_t group = (((column * blocks) << block_shift) + first) / kGroup;
        if (bits == 4) {
            return static_cast<const std::uint32_t*>(at.inputs[1])[group];
        }
        return bits == 8 ? static_cast<const std::uint64_t*>(at.inputs[1])[group]
                         : static_cast<const std::uint16_t*>(at.inputs[1])[group];
    }

    SARDONYX_DEVICE void decode(const Addresses& at, int64_t column, int64_t first, float (&weights)[kGroup]) const {
        const std::uint64_t codes = codes_from(at, column, first);
        const auto dequantize = [&](int lane, float zero, float scale) {
            weights[lane] =
                (static_cast<float>(code(static_cast<std::uint32_t>(codes >> (lane * bits)))) - zero) * scale;
        };
        if (has_groups) {
#pragma unroll
            for (int lane = 0; lane < kGroup; ++lane) {
                const int64_t block = static_cast<const std::int32_t*>(at.inputs[7])[least(first + lane, depth - 1)];
                dequantize(lane, zero_point(at, column, block), scale(at, column, block));
            }
            return;
        }
        const float block_zero = zero_point(at, column, first >> block_shift);
        const float block_scale = scale(at, column, first >> block_shift);
#pragma unroll
        for (int lane = 0; lane < kGroup; ++lane) {
            dequantize(lane, block_zero, block_scale);
        }
    }

    /// The one in the low bits.
    [[nodiscard]] SARDONYX_DEVICE std::uint32_t code(std::uint32_t codes) const { return codes & ((1U << bits) - 1); }

    [[nodiscard]] SARDONYX_DEVICE float scale(const Addresses& at, int64_t column, int64_t block) const {
        return load_float(scale_type, at.inputs[4], column * blocks + block);
    }

    [[nodiscard]] SARDONYX_DEVICE float zero_point(const Addresses& at, int64_t column, int64_t block) const {
        if (at.inputs[5] == nullptr) {
            return static_cast<float>(1 << (bits - 1));
        }
        if (zero_point_type != ElementType::kUInt8) {
            return load_float(zero_point_type, at.inputs[5], column * blocks + block);
        }
        return static_cast<float>(packed_zero_point(at, column, block));
    }

    [[nodiscard]] SARDONYX_DEVICE std::uint32_t packed_zero_point(const Addresses& at, int64_t column,
                                                                  int64_t block) const {
        const int64_t bit = block * bits;
        const int64_t bytes_per_column = (blocks * bits + 7) >> 3;
        return code(static_cast<const std::uint8_t*>(at.inputs[5])[column * bytes_per_column + (bit >> 3)] >>
                    (bit & 7));
    }
};

/// Writes the weights column after column, each padded to whole groups, with a task for each group.
template <typename T>
struct WeightDecoding {
    int64_t tasks;
    QuantizedColumns weights;
    int64_t groups_per_column;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t column = task;
        const int64_t first = take_coordinate(column, groups_per_column) * QuantizedColumns::kGroup;
        float decoded[QuantizedColumns::kGroup];
        weights.decode(at, column, first, decoded);
        store_floats(static_cast<T*>(at.output) + task * QuantizedColumns::kGroup, decoded);
    }
};

/// What becomes of a sum in a product of a few rows.
struct SumWriter {
    ElementType type;
    bool has_bias;
    bool has_residual;
    UnaryFunction activation;
    int64_t columns;

    SARDONYX_DEVICE void write(const Addresses& at, int64_t row, int64_t column, float sum) const {
        const int64_t place = row * columns + column;
        float result[1]{sum + (has_bias ? load_float(type, at.inputs[2], column) : 0) +
                        (has_residual ? load_float(type, at.inputs[3], place) : 0)};
        activate(activation, result);
        store_float(type, at.output, place, result[0]);
    }
};

/// For a few rows in the formats that `BlockGemv` does not take. A team computes one result.
struct DecodingDotProduct {
    int64_t tasks;
    TeamShape team;
    QuantizedColumns weights;
    int64_t rows;
    SumWriter writer;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        constexpr int kGroup = QuantizedColumns::kGroup;
        int64_t column = task;
        const int64_t row = take_coordinate(column, rows);
        float sum = 0;
        for (int64_t first = threads.rank() * kGroup; first < weights.depth; first += threads.size() * kGroup) {
            float decoded[kGroup];
            weights.decode(at, column, first, decoded);
#pragma unroll
            for (int lane = 0; lane < kGroup; ++lane) {
                if (first + lane < weights.depth) {
                    sum += load_float(writer.type, at.inputs[0], row * weights.depth + first + lane) * decoded[lane];
                }
            }
        }
        sum = team_sum(threads, sum);
        if (threads.rank() == 0) {
            writer.write(at, row, column, sum);
        }
    }
};

}  // namespace sardonyx::cuda
