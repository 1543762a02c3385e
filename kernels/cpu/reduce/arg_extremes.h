#pragma once

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

namespace sardonyx::cpu {

/// The position of the largest or smallest element along an axis of a tensor with any strides. NaN counts as both.
void find_extremes(const Geometry& tensor, size_t axis, bool largest, bool prefer_last, const void* input,
                   int64_t* positions, ThreadPool& pool);

}  // namespace sardonyx::cpu
