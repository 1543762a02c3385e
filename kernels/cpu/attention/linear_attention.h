#pragma once

#include "core/threading/thread_pool.h"
#include "kernels/common/linear_attention_shape.h"

namespace sardonyx::cpu {

/// All are row-major. The past state, the decays and the rates may be null.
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
