#pragma once

#include "kernels/cuda/device/functions.cuh"

namespace sardonyx::cuda {

/// One copy of the rarer functions serves a whole kernel.
SARDONYX_DEVICE_CALL float activate_by_call(UnaryFunction function, float x) {
    return apply_common(function, x);
}

template <UnaryKind kKind, int kCount>
SARDONYX_DEVICE bool activate_if(const UnaryFunction& function, float (&values)[kCount]) {
    if (function.kind != kKind) {
        return false;
    }
    const UnaryFunction known{kKind, function.alpha, function.beta};
#pragma unroll
    for (float& value : values) {
        value = apply_common(known, value);
    }
    return true;
}

/// Applies the function in straight code if it is one of these, and says whether it was.
template <UnaryKind... kKinds, int kCount>
SARDONYX_DEVICE bool activate_if_among(const UnaryFunction& function, float (&values)[kCount]) {
    return (activate_if<kKinds>(function, values) || ...);
}

/// Applies a function that `is_activation` admits, and chooses it once for all the values.
template <int kCount>
SARDONYX_DEVICE void activate(const UnaryFunction& function, float (&values)[kCount]) {
    using enum UnaryKind;
    if (!activate_if_among<kIdentity, kRelu, kClamp, kSwish, kGelu>(function, values)) {
#pragma unroll
        for (float& value : values) {
            value = activate_by_call(function, value);
        }
    }
}

}  // namespace sardonyx::cuda
