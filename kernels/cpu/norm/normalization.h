#pragma once

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {

/// Up to this length, a softmax is quicker with a line in each lane than with vectors along the lines.
inline constexpr int64_t kLongestShortSoftmax = 24;

/// For such a short axis. The input and the output lie alike, in any layout, and may be the same.
void softmax_along(const Geometry& tensor, size_t axis, bool logarithm, const float* input, float* output,
                   ThreadPool& pool);

// Each of these applies to `count` rows that follow the first without a gap.

void softmax_rows(const SoftmaxRow& first, int64_t count, ThreadPool& pool);
void normalize_rows(const NormalizationRow& first, int64_t count, ThreadPool& pool);

}  // namespace sardonyx::cpu
