#pragma once

#include "core/geometry.h"
#include "core/thread_pool.h"

// Kernels that walk along the last axis of a dense tensor, element by element.

namespace sardonyx::cpu {

struct Rows {
    ElementType type;
    int64_t count;
    int64_t length;
};

/// The position of the largest or smallest element of each row. NaN counts as both.
void find_extremes(const Rows& rows, bool largest, bool prefer_last, const void* input, int64_t* positions,
                   ThreadPool& pool);

/// The output may be the input.
void cumulative_sum(const Rows& rows, bool exclusive, bool reverse, const void* input, void* output, ThreadPool& pool);

/// Writes start, start + delta and so on.
void fill_range(ElementType type, const void* start, const void* delta, void* output, int64_t count);

}  // namespace sardonyx::cpu
