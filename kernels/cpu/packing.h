#pragma once

#include "core/geometry.h"
#include "core/thread_pool.h"
#include "kernels/cpu/copy.h"

// The right operand of a float32 product is packed as panels of a few columns. A panel holds its rows one after
// another, each padded with zeros to whole vectors. One packed form serves every number of rows on the left.

namespace sardonyx::cpu {

/// In floats.
int64_t packed_size(int64_t depth, int64_t columns);

/// Packs one matrix on the calling thread. The source need not be aligned.
void pack_matrix(int64_t depth, int64_t columns, const void* source, MatrixStrides strides, float* packed);

/// Packs a stack of matrices, one after another. `matrices` has the axes of the stack, then `depth_axes` axes that
/// together make the depth, and then the columns.
void pack_matrices(const Geometry& matrices, size_t depth_axes, const void* source, float* packed, ThreadPool& pool);

}  // namespace sardonyx::cpu
