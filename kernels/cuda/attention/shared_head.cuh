#pragma once

#include "kernels/common/attention_shape.h"
#include "kernels/cuda/device/numbers.cuh"

namespace sardonyx::cuda {

/// What to take off logits before the exponential. While all are hidden, their weights must be zero and not NaN.
SARDONYX_DEVICE float shift_for(float largest) {
    return largest == -kInfinity ? 0 : largest;
}

/// One head of the keys and values, and the rows that attend to it. `AttentionShape` says how those are numbered. The
/// addresses are those of the operator's inputs.
class SharedHead {
public:
    /// Where a row finds its mask and biases, and what it sees.
    struct Row {
        int64_t mask;
        std::array<int64_t, 2> biases;
        SeenKeys seen;
    };

    /// `index` counts through the whole batch.
    SARDONYX_DEVICE SharedHead(const AttentionShape& shape, const Addresses& at, int64_t index)
        : shape_(shape),
          at_(at),
          entry_(index),
          head_(take_coordinate(entry_, shape.shared_heads)),
          first_position_(shape.first_position(entry_, integers(attention_input::kFirstPositions))),
          bounds_(shape.bounds_of(entry_, integers(attention_input::kKeyBounds))),
          keys_(shape.offset(shape.keys, entry_, head_)),
          values_(shape.offset(shape.values, entry_, head_)) {}

    /// The keys that these rows may need.
    [[nodiscard]] SARDONYX_DEVICE KeyRange reach(int64_t first_row, int64_t last_row) const {
        return shape_.reach_of(first_row / shape_.group, last_row / shape_.group, first_position_, bounds_);
    }

    [[nodiscard]] SARDONYX_DEVICE Row row(int64_t index) const {
        Row found{offset_of(shape_.mask, index),
                  {offset_of(shape_.biases[0], index), offset_of(shape_.biases[1], index)},
                  {}};
        const KeyRange window = shape_.window_of(index / shape_.group, first_position_);
        KeyRange clear = window.within(bounds_);
        // Only here does it matter whether the mask leaves any key at all.
        while (shape_.parameters.masking == Masking::kPenalizesPadding && !clear.empty() &&
               !is_allowed(found, clear.begin)) {
            ++clear.begin;
        }
        found.seen = shape_.seen_keys(window, clear);
        return found;
    }

    // Up to four elements from `column` on. The other lanes are zero.

    [[nodiscard]] SARDONYX_DEVICE Quad query(int64_t index, int64_t column) const {
        return load(attention_input::kQueries, shape_.queries, offset_of(shape_.queries, index), column,
                    shape_.key_size);
    }

    [[nodiscard]] SARDONYX_DEVICE Quad key(int64_t token, int64_t column) const {
        return load(attention_input::kKeys, shape_.keys, keys_ + token * shape_.keys.row, column, shape_.key_size);
    }

    [[nodiscard]] SARDONYX_DEVICE Quad value(int64_t token, int64_t column) const {
        return load(attention_input::kValues, shape_.values, values_ + token * shape_.values.row, column,
                    shape_.value_size);
    }

    [[nodiscard]] SARDONYX_DEVICE float value_element(int64_t token, int64_t column) const {
        return load_float(shape_.values.type, at_.inputs[attention_input::kValues],
                          values_ + token * shape_.values.row + column * shape_.values.column);
    }

    [[nodiscard]] SARDONYX_DEVICE float product(int64_t index, int64_t token) const {
        const int64_t start = offset_of(shape_.queries, index);
        Quad sums = splat(0);
        for (int64_t column = 0; column < shape_.key_size; column += kQuadLanes) {
            const Quad left = load(attention_input::kQueries, shape_.queries, start, column, shape_.key_size);
            const Quad right = key(token, column);
            sums = each_lane([&](int lane) { return sums[lane] + left[lane] * right[lane]; });
        }
        return sum_of(sums);
    }

    [[nodiscard]] SARDONYX_DEVICE bool is_hidden(const Row& row, int64_t token) const {
        return !row.seen.reach.contains(token) || (shape_.parameters.hides() && addend(row, token) == -kInfinity);
    }

    /// For a key that is not hidden.
    [[nodiscard]] SARDONYX_DEVICE float logit(const Row& row, int64_t token, float product) const {
        const float cap = shape_.parameters.softcap;
        const float score = cap > 0 ? cap * std::tanh(product * (shape_.scale / cap)) : product * shape_.scale;
        const bool is_replaced = shape_.parameters.masking == Masking::kSelectsPenalty && is_masked(row, token);
        return (is_replaced ? 0 : score) + addend(row, token);
    }

    /// Finishes up to four elements of a row's result, whose weights are relative to `shift`.
    SARDONYX_DEVICE void store(int64_t index, int64_t column, const Quad& sums, float total, float shift) const {
        const bool gives_zeros = shape_.gives_zeros(total);
        if (const void* sinks = at_.inputs[attention_input::kSinks]) {
            total +=
                std::exp(load_float(shape_.output.type, sinks, head_ * shape_.group + index % shape_.group) - shift);
        }
        store_quad(shape_.output.type, at_.output, offset_of(shape_.output, index) + column * shape_.output.column,
                   shape_.output.column, lanes_within(column, shape_.value_size),
                   each_lane([&](int lane) { return gives_zeros ? 0 : sums[lane] / total; }));
    }

private:
    [[nodiscard]] SARDONYX_DEVICE const int64_t* integers(size_t input) const {
        return static_cast<const int64_t*>(at_.inputs[input]);
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t offset_of(const HeadStrides& operand, int64_t index) const {
        const int64_t member = take_coordinate(index, shape_.group);
        return shape_.offset(operand, entry_, head_ * shape_.group + member) + index * operand.row;
    }

    [[nodiscard]] SARDONYX_DEVICE Quad load(size_t input, const HeadStrides& operand, int64_t start, int64_t column,
                                            int64_t size) const {
        return load_quad(operand.type, at_.inputs[input], start + column * operand.column, operand.column,
                         lanes_within(column, size));
    }

    [[nodiscard]] SARDONYX_DEVICE bool is_allowed(const Row& row, int64_t token) const {
        const auto* mask = static_cast<const std::uint8_t*>(at_.inputs[attention_input::kMask]);
        return mask == nullptr || mask[row.mask + token * shape_.mask.column] != 0;
    }

    [[nodiscard]] SARDONYX_DEVICE bool is_masked(const Row& row, int64_t token) const {
        return !row.seen.clear.contains(token) || !is_allowed(row, token);
    }

    [[nodiscard]] SARDONYX_DEVICE float addend(const Row& row, int64_t token) const {
        float sum = is_masked(row, token) ? row.seen.penalty : 0;
        if (shape_.parameters.hides() && sum == -kInfinity) {
            return sum;
        }
        for (size_t index = 0; index < row.biases.size(); ++index) {
            if (const HeadStrides& bias = shape_.biases[index]; bias.is_given()) {
                sum += load_float(bias.type, at_.inputs[attention_input::kBias + index],
                                  row.biases[index] + token * bias.column);
            }
        }
        return sum;
    }

    const AttentionShape& shape_;
    const Addresses& at_;
    int64_t entry_;
    int64_t head_;
    int64_t first_position_;
    KeyRange bounds_;
    int64_t keys_;
    int64_t values_;
};

}  // namespace sardonyx::cuda
