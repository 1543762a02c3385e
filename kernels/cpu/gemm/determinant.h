#pragma once

#include "core/threading/thread_pool.h"

namespace sardonyx::cpu {

/// The determinant of each of `count` square matrices, which it overwrites.
void compute_determinants(double* matrices, std::int64_t count, std::int64_t side, double* output, ThreadPool& pool);

}  // namespace sardonyx::cpu
