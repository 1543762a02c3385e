#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// The operands of a GatherBlockQuantized. They are row-major, and codes are counted one by one, however small.
struct BlockGather {
    Geometry codes;  ///< Integers of 2, 4 or 8 bits.
    int64_t picks;
    Geometry scales;       ///< Of the output's type. An axis of size one is repeated.
    Geometry zero_points;  ///< Codes like the scales, though the last axis may be padded. Or one float32.
    size_t gather_axis;
    size_t block_axis;
    int64_t block_size;
};

/// The inputs are the codes, int64 indices, the scales and the zero points. An index that is out of range is a fault.
Job gather_blocks(const BlockGather& gather);

}  // namespace sardonyx::cuda
