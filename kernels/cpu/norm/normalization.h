#pragma once

#include "core/threading/thread_pool.h"
#include "kernels/cpu/simd/vector_kernels.h"

// Each applies to `count` rows that follow the first without a gap.

namespace sardonyx::cpu {

void softmax_rows(const SoftmaxRow& first, int64_t count, ThreadPool& pool);
void normalize_rows(const NormalizationRow& first, int64_t count, ThreadPool& pool);

}  // namespace sardonyx::cpu
