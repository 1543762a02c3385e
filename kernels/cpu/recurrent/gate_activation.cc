#include "kernels/cpu/recurrent/gate_activation.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {
namespace {

using GateKind = GateActivation::Kind;

double activated(const GateActivation& function, double x) {
    switch (function.kind) {
        case GateKind::kSigmoid:
            return 1 / (1 + std::exp(-x));
        case GateKind::kTanh:
            return std::tanh(x);
        case GateKind::kRelu:
            return std::max(x, 0.0);
        case GateKind::kAffine:
            return function.alpha * x + function.beta;
        case GateKind::kLeakyRelu:
            return x < 0 ? function.alpha * x : x;
        case GateKind::kThresholdedRelu:
            return x < function.alpha ? 0 : x;
        case GateKind::kScaledTanh:
            return function.alpha * std::tanh(function.beta * x);
        case GateKind::kHardSigmoid:
            return std::clamp(function.alpha * x + function.beta, 0.0, 1.0);
        case GateKind::kElu:
            return x < 0 ? function.alpha * std::expm1(x) : x;
        case GateKind::kSoftsign:
            return x / (1 + std::abs(x));
        case GateKind::kSoftplus:
            return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    }
    return x;
}

std::optional<UnaryKind> vector_form(GateKind kind) {
    switch (kind) {
        case GateKind::kSigmoid:
            return UnaryKind::kSigmoid;
        case GateKind::kTanh:
            return UnaryKind::kTanh;
        case GateKind::kRelu:
            return UnaryKind::kRelu;
        case GateKind::kLeakyRelu:
            return UnaryKind::kLeakyRelu;
        case GateKind::kHardSigmoid:
            return UnaryKind::kHardSigmoid;
        default:
            return std::nullopt;
    }
}

}  // namespace

void activate(const GateActivation& function, const float* input, float* output, std::int64_t count) {
    const std::optional<UnaryKind> form = vector_form(function.kind);
    if (!form || !vector_kernels().apply_unary({*form, function.alpha, function.beta}, input, output, count)) {
        std::transform(input, input + count, output,
                       [&](float x) { return static_cast<float>(activated(function, x)); });
    }
}

void activate(const GateActivation& function, const double* input, double* output, std::int64_t count) {
    std::transform(input, input + count, output, [&](double x) { return activated(function, x); });
}

}  // namespace sardonyx::cpu
