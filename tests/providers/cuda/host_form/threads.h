#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <stdexcept>

#include "kernels/cuda/queue.h"

// Runs a grid on the host, a block at a time, with a fiber for each thread.
//
// The order is the worst that a GPU might choose. A lane runs as far as it can before the next one starts, and so does
// a warp, and neighbouring blocks take their threads in opposite orders. Shared memory starts as NaN, and so is the
// destination of a copy until it is waited for. So a missing barrier gives a wrong result every time.

// NOLINTBEGIN(readability-identifier-naming): CUDA's names.
extern thread_local uint3 threadIdx;
extern thread_local uint3 blockIdx;
extern thread_local dim3 blockDim;
extern thread_local dim3 gridDim;
// NOLINTEND(readability-identifier-naming)

namespace sardonyx::host_form {

/// What would hang a GPU, or is undefined there.
class KernelError : public std::logic_error {
    using logic_error::logic_error;
};

/// What a kernel's address points to.
struct Function {
    /// Copies the arguments, as a launch does, and returns what each thread calls.
    std::function<void()> (*bind)(void** arguments);
    unsigned max_threads;
    const char* mangled_name;  ///< Of the kernel's struct.
};

void run_grid(const cuda::Grid& grid, const std::function<void()>& thread);

// The rest is for the running thread.

int lane();
void wait_for_block();

/// What each lane brought, or null for one that has returned.
using Lanes = std::array<void*, 32>;

/// Waits for the warp, for which `exchange` is then called once.
void wait_for_warp(void (*exchange)(const Lanes&), void* brought);

/// `key` tells one object from another.
std::byte* static_memory(const void* key, std::size_t size);
std::byte* dynamic_memory();

/// Throws unless these are 16 aligned bytes of shared memory.
void require_shared_row(const void* address);

/// A null source stands for zeros.
void start_copy(void* destination, const void* source);
void end_copy_group();
void finish_copy_groups(std::size_t pending);

void note_wait_for_earlier_kernels();

}  // namespace sardonyx::host_form
