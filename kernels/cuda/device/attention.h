#pragma once

#include "kernels/cuda/device/rows.h"

// What the attention kernels share, and those for a few queries. The inputs are the queries, the keys, the values and
// a mask, which may be null.

namespace sardonyx::cuda {

/// The matrices of all heads. The rows of the keys are keys, as those of the queries are queries.
struct AttentionHeads {
    enum Operand : std::uint8_t { kQueries, kKeys, kValues, kMask, kOutput, kOperandCount };

    struct Strides {
        int64_t row;
        int64_t column;
    };

    using Starts = Walk<kOperandCount>::Offsets;

    ElementType type;
    int64_t queries;
    int64_t keys;
    int64_t key_size;
    int64_t value_size;
    float scale;
    bool zero_nan;
    bool skips_hidden;
    Walk<kOperandCount> heads;
    std::array<Strides, kOperandCount> strides;

    [[nodiscard]] SARDONYX_DEVICE int64_t offset(const Starts& starts, Operand operand, int64_t row,
                                                 int64_t column) const {
        return starts[operand] + row * strides[operand].row + column * strides[operand].column;
    }

    [[nodiscard]] SARDONYX_DEVICE Quad quad(const Addresses& at, const Starts& starts, Operand operand, int64_t row,
                                            int64_t column, int lanes) const {
        return load_quad(type, at.inputs[operand], offset(starts, operand, row, column), strides[operand].column,
                         lanes);
    }

    [[nodiscard]] SARDONYX_DEVICE float logit(const Addresses& at, const Starts& starts, int64_t query, int64_t key,
                                              float product) const {
        const float addend = bias(at, starts, query, key);
        return hides(addend) ? addend : product * scale + addend;
    }

    [[nodiscard]] SARDONYX_DEVICE float bias(const Addresses& at, const Starts& starts, int64_t query,
                                             int64_t key) const {
        const void* mask = at.inputs[kMask];
        return mask != nullptr ? load_float(type, mask, offset(starts, kMask, query, key)) : 0;
    }

    [[nodiscard]] SARDONYX_DEVICE bool hides(float addend) const { return skips_hidden && addend == -kInfinity; }

    [[nodiscard]] SARDONYX_DEVICE float product(const Addresses& at, const Starts& starts, int64_t query,
                                                int64_t key) const {
        Quad sums = splat(0);
        for (int64_t column = 0; column < key_size; column += kQuadLanes) {
            const int lanes = lanes_within(column, key_size);
            const Quad left = quad(at, starts, kQueries, query, column, lanes);
            const Quad right = quad(at, starts, kKeys, key, column, lanes);
            sums = each_lane([&](int lane) { return sums[lane] + left[lane] * right[lane]; });
        }
        return sum_of(sums);
    }

    /// A row whose keys are all hidden has weights that add up to zero, and so is NaN unless such keys are skipped.
    [[nodiscard]] SARDONYX_DEVICE float result(float weighted_values, float total_weight) const {
        const bool is_undefined = total_weight == 0 || std::isnan(total_weight);
        return (is_undefined && (zero_nan || keys == 0)) || (skips_hidden && total_weight == 0)
                   ? 0
                   : weighted_values / total_weight;
    }
};

/// What to take off logits before the exponential. While all are hidden, their weights must be zero and not NaN.
SARDONYX_DEVICE float shift_for(float largest) {
    return largest == -kInfinity ? 0 : largest;
}

/// A team takes one query through a part of its keys, so that one token fills the device. For each task the output is
/// floats: the weighted values, the largest logit and the total weight.
struct PartialAttention {
    static constexpr int kKeysPerStep = 64;
    static constexpr int kStatistics = 2;

    int64_t tasks;
    TeamShape team;
    AttentionHeads shape;
    int64_t parts;

    template <typename Team>
    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        int64_t head = task;
        const int64_t part = take_coordinate(head, parts);
        const int64_t query = take_coordinate(head, shape.queries);
        const AttentionHeads::Starts starts = shape.heads.offsets(head);
        float* const sums = static_cast<float*>(at.output) + task * (shape.value_size + kStatistics);
        auto* const weights = reinterpret_cast<float*>(threads.shared());
        for (int64_t column = threads.rank(); column < shape.value_size; column += threads.size()) {
            sums[column] = 0;
        }

        float largest = -kInfinity;
        float total = 0;
        for (int64_t first = part * kKeysPerStep; first < shape.keys; first += parts * kKeysPerStep) {
            const auto count = static_cast<int>(least(kKeysPerStep, shape.keys - first));
            float next = largest;
            for (int key = threads.rank(); key < count; key += threads.size()) {
                weights[key] =
                    shape.logit(at, starts, query, first + key, shape.product(at, starts, query, first + key));
                next = std::fmax(next, weights[key]);
            }
            next = team_maximum(threads, next);
            const float correction = std::exp(largest - shift_for(next));
            largest = next;

            float added = 0;
            for (int key = threads.rank(); key < count; key += threads.size()) {
                weights[key] = std::exp(weights[key] - shift_for(largest));
                added += weights[key];
            }
            total = total * correction + team_sum(threads, added);
            threads.synchronize();

            for (int64_t column = threads.rank(); column < shape.value_size; column += threads.size()) {
                const int64_t offset = shape.offset(starts, AttentionHeads::kValues, first, column);
                const auto is_hidden = [&](int key) { return shape.hides(shape.bias(at, starts, query, first + key)); };
                sums[column] = sums[column] * correction + weighted_sum(at, offset, weights, count, is_hidden);
            }
            threads.synchronize();
        }
        if (threads.rank() == 0) {
            sums[shape.value_size] = largest;
            sums[shape.value_size + 1] = total;
        }
    }

    template <typename IsHidden>
    [[nodiscard]] SARDONYX_DEVICE float weighted_sum(const Addresses& at, int64_t offset, const float* weights,
                                                     int count, const IsHidden& is_hidden) const {
        const int64_t step = shape.strides[AttentionHeads::kValues].row;
        float sum = 0;
        for (int key = 0; key < count; ++key) {
            const float term =
                weights[key] * load_float(shape.type, at.inputs[AttentionHeads::kValues], offset + key * step);
            sum += std::isnan(term) && is_hidden(key) ? 0 : term;
        }
        return sum;
    }
};

/// Joins what `PartialAttention` wrote, which is input 0, with a task for each element of the result.
struct AttentionMerge {
    int64_t tasks;
    AttentionHeads shape;
    int64_t parts;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t rest = task;
        const int64_t column = take_coordinate(rest, shape.value_size);
        const int64_t part_size = shape.value_size + PartialAttention::kStatistics;
        const float* const first = static_cast<const float*>(at.inputs[0]) + rest * parts * part_size;
        const float* const end = first + parts * part_size;
        float largest = -kInfinity;
        for (const float* part = first; part != end; part += part_size) {
            largest = std::fmax(largest, part[shape.value_size]);
        }
        float sum = 0;
        float total = 0;
        for (const float* part = first; part != end; part += part_size) {
            const float correction = std::exp(part[shape.value_size] - shift_for(largest));
            sum += part[column] * correction;
            total += part[shape.value_size + 1] * correction;
        }
        const int64_t query = take_coordinate(rest, shape.queries);
        store_float(shape.type, at.output,
                    shape.offset(shape.heads.offsets(rest), AttentionHeads::kOutput, query, column),
                    shape.result(sum, total));
    }
};

/// The operator SkipHiddenValues in float32, with a task for each element of a row-major result.
struct HiddenValueSkip {
    enum Operand : std::uint8_t { kProduct, kWeights, kValues, kHidden, kOperandCount };

    int64_t tasks;
    int64_t keys;
    Walk<kOperandCount> first_keys;
    std::array<int64_t, kOperandCount> key_steps;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        float sum = static_cast<const float*>(at.inputs[kProduct])[task];
        if (std::isnan(sum)) {
            const Walk<kOperandCount>::Offsets starts = first_keys.offsets(task);
            sum = 0;
            for (int64_t key = 0; key < keys; ++key) {
                const auto offset = [&](Operand operand) { return starts[operand] + key * key_steps[operand]; };
                if (static_cast<const std::uint8_t*>(at.inputs[kHidden])[offset(kHidden)] == 0) {
                    sum += static_cast<const float*>(at.inputs[kWeights])[offset(kWeights)] *
                           static_cast<const float*>(at.inputs[kValues])[offset(kValues)];
                }
            }
        }
        static_cast<float*>(at.output)[task] = sum;
    }
};

}  // namespace sardonyx::cuda
