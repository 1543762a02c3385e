#pragma once

#include <cmath>
#include <cstdint>
#include <span>

#include "kernels/common/sampling.h"

// What the interpolating kernels share: weighted sums of runs of contiguous elements.

namespace sardonyx::cpu {

/// `output[i]` becomes the sum of `term.weight * input[term.offset + i]`, for float and double.
template <typename T>
void blend(std::span<const WeightedOffset<T>> terms, const T* input, T* output, std::int64_t count);

/// The same sum, added to the output.
template <typename T>
void add_blend(std::span<const WeightedOffset<T>> terms, const T* input, T* output, std::int64_t count);

}  // namespace sardonyx::cpu
