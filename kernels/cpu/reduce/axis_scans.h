#pragma once

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/accumulation.h"

// Kernels that walk along one axis of a row-major tensor, element by element.

namespace sardonyx::cpu {

/// Running sums or products. The output may be the input.
void accumulate_along(const Geometry& tensor, size_t axis, Accumulation how, const void* input, void* output,
                      ThreadPool& pool);

/// The logarithm of the running sum of powers, for floats. The output may be the input.
void accumulate_powers_along(const Geometry& tensor, size_t axis, const void* input, void* output, ThreadPool& pool);

}  // namespace sardonyx::cpu
