#pragma once

#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/team.cuh"

// Products with weights that are quantised in blocks, in the linear format of `BlockFormat`. The inputs are the
// left operand, the codes, a bias, nothing, the scales and the zero points. The codes are aligned to eight bytes.

namespace sardonyx::cuda {

struct QuantizedColumns {
    /// So many codes are read at once. They never straddle two blocks.
    static constexpr int kGroup = 2 * kQuadLanes;

    int64_t depth;
    int64_t columns;
    int bits;
    int block_shift;  ///< The base-two logarithm of the size of a block.
    int64_t blocks;   ///< In one column.
    ElementType scale_type;
    ElementType zero_point_type;

    /// The weights of a column from `first`, which is a multiple of `kGroup`.
    [[nodiscard]] SARDONYX_DEVICE std::array<Quad, 2> decode(const Addresses& at, int64_t column, int64_t first) const {
        const int64_t block = first >> block_shift;
        const float scale = load_float(scale_type, at.inputs[4], column * blocks + block);
        const float zero = zero_point(at.inputs[5], column, block);
        const int64_t group = (((column * blocks) << block_shift) + first) / kGroup;
        const auto weights = [&](std::uint32_t codes) {
            return each_lane([&](int lane) { return (static_cast<float>(code(codes, lane)) - zero) * scale; });
        };
        if (bits == 8) {
            const auto* words = static_cast<const std::uint32_t*>(at.inputs[1]) + 2 * group;
            return {weights(words[0]), weights(words[1])};
        }
        const std::uint32_t codes = bits == 4 ? static_cast<const std::uint32_t*>(at.inputs[1])[group]
                                              : static_cast<const std::uint16_t*>(at.inputs[1])[group];
        return {weights(codes), weights(codes >> (kQuadLanes * bits))};
    }

    [[nodiscard]] SARDONYX_DEVICE std::uint32_t code(std::uint32_t codes, int index) const {
        return (codes >> (index * bits)) & ((1U << bits) - 1);
    }

    [[nodiscard]] SARDONYX_DEVICE float zero_point(const void* points, int64_t column, int64_t block) const {
        if (points == nullptr) {
            return static_cast<float>(1 << (bits - 1));
        }
        if (zero_point_type != ElementType::kUInt8) {
            return load_float(zero_point_type, points, column * blocks + block);
        }
        const int64_t bit = block * bits;
        const std::uint8_t byte =
            static_cast<const std::uint8_t*>(points)[column * ((blocks * bits + 7) / 8) + bit / 8];
        return static_cast<float>(code(byte >> (bit % 8), 0));
    }
};

/// Writes the weights as a row-major [columns, depth], with a task for each group.
struct WeightDecoding {
    int64_t tasks;
    QuantizedColumns weights;
    int64_t groups_per_column;
    ElementType type;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t column = task;
        const int64_t first = take_coordinate(column, groups_per_column) * QuantizedColumns::kGroup;
        const std::array<Quad, 2> decoded = weights.decode(at, column, first);
        const auto store = [&](int64_t start, const Quad& quad) {
            store_quad(type, at.output, column * weights.depth + start, 1, lanes_within(start, weights.depth), quad);
        };
        store(first, decoded[0]);
        store(first + kQuadLanes, decoded[1]);
    }
};

/// For the few rows of a decoder's step: a team decodes one column in registers, and multiplies all rows by it.
struct QuantizedVectorProduct {
    static constexpr int kMaxRows = 4;

    int64_t tasks;
    TeamShape team;
    QuantizedColumns weights;
    int rows;
    ElementType type;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t column, const Team& threads) const {
        constexpr int kGroup = QuantizedColumns::kGroup;
        static_assert(kMaxRows == kQuadLanes);
        Quad sums = splat(0);
        for (int64_t first = threads.rank() * kGroup; first < weights.depth; first += threads.size() * kGroup) {
            const std::array<Quad, 2> decoded = weights.decode(at, column, first);
            sums = each_lane([&](int row) {
                return row < rows ? sums[row] + product(at, row, first, decoded[0]) +
                                        product(at, row, first + kQuadLanes, decoded[1])
                                  : 0.0F;
            });
        }
        const float bias = at.inputs[2] != nullptr ? load_float(type, at.inputs[2], column) : 0;
        sums = each_lane([&](int row) { return row < rows ? team_sum(threads, sums[row]) + bias : 0.0F; });
        if (threads.rank() == 0) {
            store_quad(type, at.output, column, weights.columns, rows, sums);
        }
    }

    [[nodiscard]] SARDONYX_DEVICE float product(const Addresses& at, int row, int64_t first, const Quad& right) const {
        const Quad left =
            load_quad(type, at.inputs[0], row * weights.depth + first, 1, lanes_within(first, weights.depth));
        return left[0] * right[0] + left[1] * right[1] + left[2] * right[2] + left[3] * right[3];
    }
};

}  // namespace sardonyx::cuda
