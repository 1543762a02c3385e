#pragma once

#include <cmath>

#include "kernels/common/recurrent_cell.h"
#include "kernels/cuda/device/functions.cuh"

// What one hidden unit of one sequence does in a step, apart from its products.

namespace sardonyx::cuda {

inline constexpr int kMaxGates = 4;

SARDONYX_DEVICE_CALL float activate_gate_by_call(GateActivation function, float x) {
    using Kind = GateActivation::Kind;
    switch (function.kind) {
        case Kind::kRelu:
            return x < 0 ? 0 : x;
        case Kind::kAffine:
            return function.alpha * x + function.beta;
        case Kind::kLeakyRelu:
            return x < 0 ? function.alpha * x : x;
        case Kind::kThresholdedRelu:
            return x < function.alpha ? 0 : x;
        case Kind::kScaledTanh:
            return function.alpha * std::tanh(function.beta * x);
        case Kind::kHardSigmoid:
            return limited(function.alpha * x + function.beta, 0.0F, 1.0F);
        case Kind::kElu:
            return x < 0 ? function.alpha * std::expm1(x) : x;
        case Kind::kSoftsign:
            return x / (1 + std::fabs(x));
        default:
            return (x < 0 ? 0 : x) + std::log1p(std::exp(-std::fabs(x)));
    }
}

SARDONYX_DEVICE float activate_gate(const GateActivation& function, float x) {
    if (function.kind == GateActivation::Kind::kSigmoid) {
        return 1 / (1 + std::exp(-x));
    }
    return function.kind == GateActivation::Kind::kTanh ? std::tanh(x) : activate_gate_by_call(function, x);
}

/// The functions of one direction.
struct CellFunctions {
    std::array<GateActivation, 3> activations;
    float clip;  ///< Infinite if there is none.
    bool couples_input_and_forget;

    [[nodiscard]] SARDONYX_DEVICE float gate(float x) const {
        return activate_gate(activations[0], limited(x, -clip, clip));
    }

    [[nodiscard]] SARDONYX_DEVICE float candidate(float x) const {
        return activate_gate(activations[1], limited(x, -clip, clip));
    }

    /// Updates the cell, and returns the hidden state. The sums are those of the input, output and forget gates and of
    /// the candidate. The peepholes of the first three lie `size` apart, or are null.
    SARDONYX_DEVICE float step_lstm(const float (&sums)[kMaxGates], const float* peepholes, int64_t size,
                                    float& cell) const {
        const auto peeping = [&](int index) {
            return gate(peepholes != nullptr ? sums[index] + peepholes[index * size] * cell : sums[index]);
        };
        const float input = peeping(0);
        const float forget = couples_input_and_forget ? 1 - input : peeping(2);
        cell = forget * cell + input * candidate(sums[3]);
        return peeping(1) * activate_gate(activations[2], cell);
    }

    [[nodiscard]] SARDONYX_DEVICE float step_gru(float update, float candidate_sum, float hidden) const {
        return (1 - update) * candidate(candidate_sum) + update * hidden;
    }
};

}  // namespace sardonyx::cuda
