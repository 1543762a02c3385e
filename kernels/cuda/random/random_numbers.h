#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// A stream of `kernels/common/random_bits.h`. Its next place is in the device's memory, so that a recorded graph draws
/// other numbers each time, and so do concurrent runs.
struct RandomPlace {
    unsigned long long* next;  // NOLINT(google-runtime-int): the type of CUDA's atomic addition.
};

// These fill a dense tensor of floats.

Job draw_uniform(RandomPlace place, const Geometry& tensor, float low, float high);
Job draw_normal(RandomPlace place, const Geometry& tensor, float mean, float deviation);

/// Fills a dense tensor of bool. The chance is from 0 to 1.
Job draw_mask(RandomPlace place, int64_t count, double chance_of_false);

}  // namespace sardonyx::cuda
