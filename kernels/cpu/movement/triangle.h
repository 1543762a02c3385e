#pragma once

#include "kernels/cpu/movement/indexing.h"

namespace sardonyx::cpu {

/// Keeps the elements of each matrix on and above, or on and below, the given diagonal, and zeroes the rest.
/// Both tensors are dense and row-major.
void keep_triangle(const Source& matrices, int64_t diagonal, bool upper, void* output, ThreadPool& pool);

}  // namespace sardonyx::cpu
