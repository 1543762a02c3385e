#pragma once

#include <span>

#include "kernels/common/rope_shape.h"
#include "kernels/cuda/job.h"
#include "sardonyx/element_type.h"

// RoPE. `graph/ops/nn/decoding.cc` defines both operators, whose inputs the jobs take in the same order.

namespace sardonyx::cuda {

Job rotate_pairs(const RopeShape& shape, ElementType type);

/// The inputs broadcast to the output, and all have contiguous rows.
Job rotate_halves(std::span<const Geometry> inputs, const Geometry& output);

}  // namespace sardonyx::cuda
