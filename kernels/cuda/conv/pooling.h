#pragma once

#include "core/tensor/geometry.h"
#include "kernels/common/pooling_kind.h"
#include "kernels/common/window_axis.h"
#include "kernels/cuda/job.h"

// Pooling with up to three spatial axes. Tensors are channels-last, and start at a multiple of 16 bytes.

namespace sardonyx::cuda {

/// For floats, and the maximum also for int8 and uint8.
Job pool(PoolingKind kind, const Window& window, const Geometry& output);

/// The second output tells where each maximum was. An index counts through the whole input, with the spatial axes in
/// row-major or column-major order. It is -1 for a window of padding alone.
Job pool_maxima_with_indices(const Window& window, bool column_major, const Geometry& output);

/// Undoes that: each value of input 0 goes to the index in input 1, which is int64, and the rest is zero. Of values
/// with one index the last wins. Indices count through the output in row-major order, unless only the smaller shape
/// that the window implies puts each inside its own window.
Job unpool(const Geometry& values, const Window& window, const Geometry& output);

}  // namespace sardonyx::cuda
