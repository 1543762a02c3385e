#pragma once

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/cpu/movement/copy.h"

// The right operand of a float32 product is packed as panels of a few columns. A panel holds its rows one after
// another, each padded with zeros to whole vectors. One packed form serves every number of rows on the left.
//
// Weights of float16 or bfloat16 keep their type, and take half as many floats. Rows of bfloat16 are interleaved two
// by two, so that each lane holds a pair.

namespace sardonyx::cpu {

/// Each run along the depth of bfloat16 weights must be a multiple of this.
inline constexpr int64_t kBFloat16DepthGrain = 8;

/// How many weights of a type take the room of one float.
constexpr int64_t weights_per_float(ElementType type) {
    return type == ElementType::kFloat16 || type == ElementType::kBFloat16 ? 2 : 1;
}

/// In floats.
int64_t packed_size(int64_t depth, int64_t columns, ElementType type = ElementType::kFloat32);

/// Packs one float32 matrix on the calling thread. The source need not be aligned.
void pack_matrix(int64_t depth, int64_t columns, const void* source, MatrixStrides strides, float* packed);

/// Packs a block of a float32 or float16 matrix that is `depth` deep, on the calling thread. Its columns must be whole
/// panels, or end with the matrix.
void pack_block(const Geometry& block, const void* source, int64_t first_row, int64_t first_column, int64_t depth,
                float* packed);

/// Packs a stack of matrices, one after another. `matrices` has the axes of the stack, then `depth_axes` axes that
/// together make the depth, and then the columns.
void pack_matrices(const Geometry& matrices, size_t depth_axes, const void* source, float* packed, ThreadPool& pool);

}  // namespace sardonyx::cpu
