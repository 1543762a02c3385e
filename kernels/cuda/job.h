#pragma once

#include <functional>

#include "kernels/cuda/queue.h"

namespace sardonyx::cuda {

/// Work for the device. It is planned once for its shapes, and then queued any number of times for some addresses.
struct Job {
    std::function<void(const Addresses&, Queue&)> run;
    size_t scratch_size = 0;

    /// Makes room at the end of the scratch memory, and returns its offset.
    size_t reserve(size_t bytes);
};

/// The scratch memory that a library needs for a workspace, which has to be aligned more strictly.
size_t workspace_room(size_t workspace_size);
void* workspace_in(std::byte* scratch);

}  // namespace sardonyx::cuda
