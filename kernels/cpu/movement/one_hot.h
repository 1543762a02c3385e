#pragma once

#include "kernels/cpu/movement/indexing.h"

namespace sardonyx::cpu {

/// Fills the output with `values[0]`, and puts `values[1]` where each index points along the axis, if it is in range.
/// All tensors are dense and row-major.
void write_one_hot(const Geometry& tensor, size_t axis, const Source& indices, const void* values, void* output,
                   ThreadPool& pool);

}  // namespace sardonyx::cpu
