#pragma once

#include "kernels/cuda/device/functions.cuh"

namespace sardonyx::cuda {

/// One copy of the rarer functions serves a whole kernel.
SARDONYX_DEVICE_CALL float activate_by_call(UnaryFunction function, float x) {
    return apply_common(function, x);
}

/// Applies a function that `is_activation` admits, and chooses it once for all the values.
template <int kCount>
SARDONYX_DEVICE void activate(const UnaryFunction& function, float (&values)[kCount]) {
    const auto apply = [&](UnaryKind kind) {
#pragma unroll
        for (float& value : values) {
            value = apply_common({kind, function.alpha, function.beta}, value);
        }
    };
    if (function.kind == UnaryKind::kRelu) {
        apply(UnaryKind::kRelu);
    } else if (function.kind == UnaryKind::kClamp) {
        apply(UnaryKind::kClamp);
    } else if (function.kind == UnaryKind::kSwish) {
        apply(UnaryKind::kSwish);
    } else if (function.kind != UnaryKind::kIdentity) {
#pragma unroll
        for (float& value : values) {
            value = activate_by_call(function, value);
        }
    }
}

}  // namespace sardonyx::cuda
