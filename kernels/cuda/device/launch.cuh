#pragma once

#include <algorithm>
#include <type_traits>

#include "core/rounding.h"
#include "kernels/cuda/device/primitives.cuh"
#include "kernels/cuda/job.h"

// A kernel is a plain struct of sizes and strides, which every thread of a grid calls:
//
//     static constexpr int kThreads = 128;        the most that a block has
//     static constexpr int kResidentBlocks = 2;   optional: registers are rationed so that so many fit a multiprocessor
//     static constexpr bool kWaitsItself = true;  optional: every thread calls `wait_for_earlier_kernels` itself
//     SARDONYX_DEVICE void operator()(const Addresses& at) const;

namespace sardonyx::cuda {

template <typename Kernel>
constexpr int resident_blocks() {
    if constexpr (requires { Kernel::kResidentBlocks; }) {
        return Kernel::kResidentBlocks;
    } else {
        return 1;
    }
}

template <typename Kernel>
inline constexpr bool kKernelWaitsItself = requires { Kernel::kWaitsItself; };

// As grid constants, the arguments can be indexed and referred to without a copy for each thread.
template <typename Kernel>
__global__ void __launch_bounds__(Kernel::kThreads, resident_blocks<Kernel>())
    run_kernel(const __grid_constant__ Kernel kernel, const __grid_constant__ Addresses addresses) {
    let_next_kernel_start();
    if constexpr (!kKernelWaitsItself<Kernel>) {
        wait_for_earlier_kernels();
    }
    kernel(addresses);
}

/// Enough blocks for so many items. A grid that is too large is left for CUDA to refuse.
inline unsigned blocks_for(int64_t items, int64_t items_per_block) {
    return static_cast<unsigned>(std::min<int64_t>(ceil_divide(items, items_per_block), ~0U));
}

template <typename Kernel>
void launch(const Kernel& kernel, const Grid& grid, const Addresses& addresses, Queue& queue) {
    static_assert(std::is_trivially_copyable_v<Kernel>);
    if (grid.blocks.x != 0 && grid.blocks.y != 0 && grid.blocks.z != 0) {
        queue.launch({function_address<run_kernel<Kernel>, Kernel::kThreads>(), grid,
                      std::as_bytes(std::span(&kernel, 1)), addresses});
    }
}

template <typename Kernel>
Job job_of(const Kernel& kernel, const Grid& grid) {
    return {[kernel, grid](const Addresses& addresses, Queue& queue) { launch(kernel, grid, addresses, queue); }};
}

}  // namespace sardonyx::cuda
