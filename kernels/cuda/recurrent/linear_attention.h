#pragma once

#include "kernels/common/linear_attention_shape.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Each shared head keeps a matrix that maps keys to values. A token writes to it, and then its queries read it. The
/// operands are those of LinearAttention, all row-major float32.
Job attend_linearly(const LinearAttentionShape& shape);

}  // namespace sardonyx::cuda
