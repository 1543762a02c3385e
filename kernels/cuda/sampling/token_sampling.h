#pragma once

#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// SampleTokens, whose third input has `count_width` columns.
Job sample_tokens(int64_t rows, int64_t vocabulary, int64_t count_width);

}  // namespace sardonyx::cuda
