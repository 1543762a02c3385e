#pragma once

#include "kernels/common/block_format.h"
#include "kernels/cuda/libraries/blas.h"

namespace sardonyx::cuda {

struct BlockWeights {
    BlockFormat format;      ///< A linear one.
    bool has_groups;         ///< Whether input 7 names the block of each step along the depth. They must be in range.
    bool are_constant;       ///< Then they can be fetched before earlier kernels have ended.
    bool may_quantize_data;  ///< To int8, with a scale for each 32 elements.
};

/// Row-major data times such weights. The further inputs are the codes, the bias, the residual, the scales and the zero
/// points, all aligned to `kOperandAlignment`.
Job multiply_by_blocks(Blas& blas, const Geometry& data, const BlockWeights& weights, const Epilogue& epilogue,
                       const Geometry& output);

}  // namespace sardonyx::cuda
