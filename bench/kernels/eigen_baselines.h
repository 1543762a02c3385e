#pragma once

#include <cstdint>

// The same work done by Eigen on one thread, with row-major matrices. On x86-64 these need AVX2 and FMA.

#pragma GCC visibility push(default)

namespace sardonyx::eigen {

void multiply(const float* left, const float* right, float* output, std::int64_t rows, std::int64_t depth,
              std::int64_t columns);

void softmax(const float* input, float* output, std::int64_t rows, std::int64_t columns);

void layer_normalization(const float* input, const float* gain, const float* shift, float epsilon, float* output,
                         std::int64_t rows, std::int64_t columns);

void gelu(const float* input, float* output, std::int64_t count);

}  // namespace sardonyx::eigen

#pragma GCC visibility pop
