#pragma once

#include <cmath>

namespace onnx_run {

/// What "close enough" means, for the tool and for the tests of kernels. Infinities and NaN must be met exactly.
inline bool is_within(double actual, double expected, double bound) {
    if (!std::isfinite(actual) || !std::isfinite(expected)) {
        return actual == expected || (std::isnan(actual) && std::isnan(expected));
    }
    return std::abs(actual - expected) <= bound;
}

}  // namespace onnx_run
