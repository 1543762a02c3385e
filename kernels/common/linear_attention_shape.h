#pragma once

#include <cmath>
#include <optional>
#include <span>

#include "core/tensor/geometry.h"

namespace sardonyx {

/// States are [batch, shared heads, key size, value size], and the other operands [batch, tokens, heads, size].
struct LinearAttentionShape {
    int64_t batch;
    int64_t tokens;
    int64_t query_heads;
    int64_t key_heads;

    /// Of the values and the states. Either these or the query heads are as many as the key heads.
    int64_t shared_heads;

    int64_t key_size;
    int64_t value_size;
    int64_t decay_size;  ///< One, or the size of a key.
    int64_t rate_heads;  ///< One, or the number of shared heads.
    float scale;

    /// The inputs are those of LinearAttention, and an omitted one has no axes.
    static LinearAttentionShape of(std::span<const Geometry> inputs, std::optional<float> scale) {
        const auto last_size = [&](size_t input) {
            return input < inputs.size() && inputs[input].rank() > 0 ? inputs[input].shape.back() : 1;
        };
        const Shape& queries = inputs[0].shape;
        return {.batch = queries[0],
                .tokens = queries[1],
                .query_heads = queries[2],
                .key_heads = inputs[1].shape[2],
                .shared_heads = inputs[2].shape[2],
                .key_size = queries[3],
                .value_size = last_size(2),
                .decay_size = last_size(4),
                .rate_heads = last_size(5),
                .scale = scale.value_or(1 / std::sqrt(static_cast<float>(queries[3])))};
    }
};

}  // namespace sardonyx
