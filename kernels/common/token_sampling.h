#pragma once

#include <cstdint>

// What SampleTokens computes from each row of logits, on every provider:
//
//     repetition penalty -> temperature -> top-k -> top-p -> min-p -> the token at which the weights, summed in the
//     order of the vocabulary, pass the row's draw
//
// Tokens that tie with the last one that a filter keeps are kept too. It also gives the token's log-probability, by the
// logits as they came. A row whose logits give no distribution, as with NaN, gets the token -1.

namespace sardonyx {

/// The first columns of the operator's second input, which is float32.
struct SamplingNumbers {
    float temperature;
    float top_p;
    float min_p;
    float repetition_penalty;
    float draw;  ///< Uniform, from 0 up to but not including 1.

    /// Any lower temperature leaves only the likeliest token anyway, and could overflow.
    [[nodiscard]] constexpr bool is_greedy() const { return temperature < 1e-6F; }

    [[nodiscard]] constexpr float penalized(float logit) const {
        return logit > 0 ? logit / repetition_penalty : logit * repetition_penalty;
    }
};

/// The first columns of its third, which is int64. The others list distinct tokens to penalise, and then -1.
struct SamplingCounts {
    std::int64_t top_k;   ///< Zero for all.
    std::int64_t forced;  ///< The token to give whatever the logits are, or -1.
};

inline constexpr std::int64_t kSamplingNumbers = sizeof(SamplingNumbers) / sizeof(float);
inline constexpr std::int64_t kSamplingCounts = sizeof(SamplingCounts) / sizeof(std::int64_t);

}  // namespace sardonyx
