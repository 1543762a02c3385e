#include "kernels/cpu/attention/linear_attention.h"

#include <algorithm>
#include <cmath>
#include "core/threading/checkpoint.h"
#include "kernels/cpu/attention/attention_kernels.h"
#include "kernels/cpu/simd/vectorized.h"

namespace sardonyx::cpu {
namespace {

void add_multiple(float factor, const float* __restrict source, int64_t count, float* __restrict sums) {
    for (int64_t index = 0; index < count; ++index) {
        sums[index] += factor * source[index];
    }
}

void recall(const LinearAttentionShape& shape, const float* state, const float* key, float scale, float* value) {
    std::fill_n(value, shape.value_size, 0.0F);
    if (shape.key_size == 0) {
        return;  // The default scale is then infinite.
    }
    attention_kernels().weigh_values({key, 1, 0}, {state, shape.key_size, shape.value_size, shape.value_size},
                                     {value, 1, 0});
    std::transform(value, value + shape.value_size, value, [scale](float sum) { return sum * scale; });
}

void decay_state(const LinearAttentionShape& shape, const float* decays, float* state) {
    const int64_t stretch = shape.decay_size == 1 ? shape.key_size * shape.value_size : shape.value_size;
    for (int64_t index = 0; index < shape.decay_size; ++index, state += stretch) {
        std::transform(state, state + stretch, state,
                       [factor = std::exp(decays[index])](float x) { return x * factor; });
    }
}

/// `token` counts through the whole batch.
void attend_to_token(const LinearAttentionShape& shape, const LinearAttentionOperands& operands, int64_t token,
                     int64_t head, float* state) {
    const int64_t group = shape.query_heads / shape.key_heads;
    const int64_t slot = token * shape.shared_heads + head;
    const int64_t key_slot = slot / (shape.shared_heads / shape.key_heads);
    const float* key = operands.keys + key_slot * shape.key_size;
    const float* value = operands.values + slot * shape.value_size;
    float* outputs = operands.output + slot * group * shape.value_size;
    if (operands.decays != nullptr) {
        decay_state(shape, operands.decays + slot * shape.decay_size, state);
    }
    float rate = 1;
    if (operands.rates != nullptr) {
        // The token's first output holds the error until it is written.
        recall(shape, state, key, -1, outputs);
        add_multiple(1, value, shape.value_size, outputs);
        value = outputs;
        rate = operands.rates[shape.rate_heads == 1 ? token : slot];
    }
    for (int64_t row = 0; row < shape.key_size; ++row) {
        add_multiple(rate * key[row], value, shape.value_size, state + row * shape.value_size);
    }
    for (int64_t member = 0; member < group; ++member) {
        const float* query = operands.queries + (key_slot * group + member) * shape.key_size;
        recall(shape, state, query, shape.scale, outputs + member * shape.value_size);
    }
    if (operands.states != nullptr) {
        const int64_t state_size = shape.key_size * shape.value_size;
        std::copy_n(state, state_size, operands.states + slot * state_size);
    }
}

}  // namespace

void attend_linearly(const LinearAttentionShape& shape, const LinearAttentionOperands& operands, ThreadPool& pool) {
    const int64_t state_size = shape.key_size * shape.value_size;
    pool.parallel_for(shape.batch * shape.shared_heads, (shape.tokens + 1) * state_size, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            float* state = operands.state + index * state_size;
            if (operands.past_state != nullptr) {
                std::copy_n(operands.past_state + index * state_size, state_size, state);
            } else {
                std::fill_n(state, state_size, 0.0F);
            }
            const int64_t first_token = index / shape.shared_heads * shape.tokens;
            for (int64_t token = first_token; token < first_token + shape.tokens; ++token) {
                vectorized([=] { attend_to_token(shape, operands, token, index % shape.shared_heads, state); });
                checkpoint(state_size);
            }
        }
    });
}

}  // namespace sardonyx::cpu
