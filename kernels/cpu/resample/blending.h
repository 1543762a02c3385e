#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "kernels/common/resize_method.h"

// What the interpolating kernels share: weighted sums of runs of contiguous elements.

namespace sardonyx::cpu {

template <typename T>
struct WeightedOffset {
    std::int64_t offset;
    T weight;
};

/// `output[i]` becomes the sum of `term.weight * input[term.offset + i]`, for float and double.
template <typename T>
void blend(std::span<const WeightedOffset<T>> terms, const T* input, T* output, std::int64_t count);

/// The same sum, added to the output.
template <typename T>
void add_blend(std::span<const WeightedOffset<T>> terms, const T* input, T* output, std::int64_t count);

/// Keys' cubic convolution kernel, whose slope at a distance of one is `slope`.
template <typename T>
T cubic_weight(T distance, T slope) {
    const T x = std::abs(distance);
    if (x <= 1) {
        return ((slope + 2) * x - (slope + 3)) * x * x + 1;
    }
    return x < 2 ? slope * (x - 1) * (x - 2) * (x - 2) : 0;
}

}  // namespace sardonyx::cpu
