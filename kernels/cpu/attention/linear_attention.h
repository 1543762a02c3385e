#pragma once

#include "core/tensor/shape.h"
#include "core/threading/thread_pool.h"

namespace sardonyx::cpu {

struct LinearAttentionShape {
    int64_t batch;
    int64_t tokens;
    int64_t query_heads;
    int64_t key_heads;
    int64_t
        shared_heads;  ///< Of the values and the states. Either these or the query heads are as many as the key heads.
    int64_t key_size;
    int64_t value_size;
    int64_t decay_size;  ///< One, or the size of a key.
    int64_t rate_heads;  ///< One, or the number of shared heads.
    float scale;
};

/// All are row-major. The states are [batch, shared heads, key size, value size], and the others [batch, tokens, heads,
/// size]. The past state, the decays and the rates may be null.
struct LinearAttentionOperands {
    const float* queries;
    const float* keys;
    const float* values;
    const float* past_state;
    const float* decays;  ///< As logarithms.
    const float* rates;   ///< With these, the state learns only what it gets wrong about each value.
    float* output;
    float* state;
    float* states;  ///< Null, or the state after each token: [batch, tokens, shared heads, key size, value size].
};

/// Each shared head keeps a matrix that maps keys to values. A token writes to it, and then its queries read it.
void attend_linearly(const LinearAttentionShape& shape, const LinearAttentionOperands& operands, ThreadPool& pool);

}  // namespace sardonyx::cpu
