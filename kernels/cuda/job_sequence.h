#pragma once

#include <algorithm>
#include <utility>

#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Has `job` go on with `next`, which gets the same addresses, those of the scratch memory too.
inline void append(Job& job, Job next) {
    job.scratch_size = std::max(job.scratch_size, next.scratch_size);
    if (!job.run) {
        job.run = std::move(next.run);
        return;
    }
    job.run = [first = std::move(job.run), second = std::move(next.run)](const Addresses& at, Queue& queue) {
        first(at, queue);
        second(at, queue);
    };
}

}  // namespace sardonyx::cuda
