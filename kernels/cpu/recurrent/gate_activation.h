#pragma once

#include <cstdint>

namespace sardonyx::cpu {

/// One of the functions that a recurrent cell may apply to its gates.
struct GateActivation {
    enum class Kind : std::uint8_t {
        kSigmoid,
        kTanh,
        kRelu,
        kAffine,
        kLeakyRelu,
        kThresholdedRelu,
        kScaledTanh,
        kHardSigmoid,
        kElu,
        kSoftsign,
        kSoftplus,
    };

    Kind kind = Kind::kTanh;
    float alpha = 0;
    float beta = 0;

    /// The output may be the input.
    void apply(const float* input, float* output, std::int64_t count) const;
    void apply(const double* input, double* output, std::int64_t count) const;
};

}  // namespace sardonyx::cpu
