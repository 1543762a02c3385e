#pragma once

#include <span>

#include "kernels/common/token_sampling.h"

namespace sardonyx::cpu {

struct SampledToken {
    std::int64_t token;
    float log_probability;
};

/// One row of SampleTokens. `scratch` has room for twice as many floats as there are logits.
SampledToken sample_token(std::span<const float> logits, const SamplingNumbers& numbers, const SamplingCounts& counts,
                          std::span<const std::int64_t> penalized, float* scratch);

}  // namespace sardonyx::cpu
