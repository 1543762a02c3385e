#pragma once

#include "kernels/cpu/movement/indexing.h"

// Scatters that give each place the mean of what it holds and of all updates that land on it. Integers are rounded
// down, and no sum overflows. Tensors are dense and row-major, and `output` holds the data already.

namespace sardonyx::cpu {

/// The scratch memory for so many tuples of indices, or single ones.
size_t scattered_means_scratch(int64_t places);

void average_into_slices(const Geometry& data, const Source& indices, const void* updates, void* output,
                         std::byte* scratch);

void average_into_elements(const Geometry& data, const Source& indices, size_t axis, const void* updates, void* output,
                           std::byte* scratch);

}  // namespace sardonyx::cpu
