// Launches. A kernel's address is that of its host form.

#include <map>
#include <utility>

#include "tests/providers/cuda/host_form/threads.h"
#include "tests/providers/cuda/stand_in/stand_in.h"

namespace sardonyx::stand_in {
namespace {

constexpr size_t kDefaultSharedBytes = 48 << 10;

std::map<const void*, size_t> raised_shared_limits;

bool fits(const void* address, const cuda::Grid& grid) {
    constexpr unsigned kMaxAlongX = (1U << 31) - 1;
    constexpr unsigned kMaxAlongOthers = 65535;
    const unsigned threads = grid.threads.x * grid.threads.y * grid.threads.z;
    const GpuLock lock = lock_gpu();
    const auto raised = raised_shared_limits.find(address);
    return threads > 0 && threads <= static_cast<const host_form::Function*>(address)->max_threads &&
           grid.blocks.x <= kMaxAlongX && grid.blocks.y <= kMaxAlongOthers && grid.blocks.z <= kMaxAlongOthers &&
           grid.shared_bytes <= (raised != raised_shared_limits.end() ? raised->second : kDefaultSharedBytes);
}

}  // namespace

std::function<void()> kernel_work(const cudaLaunchConfig_t& config, const void* kernel, void** arguments) {
    const cuda::Grid grid{config.gridDim, config.blockDim, config.dynamicSmemBytes};
    if (!fits(kernel, grid)) {
        return nullptr;
    }
    return [grid, thread = static_cast<const host_form::Function*>(kernel)->bind(arguments)] {
        if (stand_in_gpu.computes != 0) {
            host_form::run_grid(grid, thread);
        }
    };
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute name, int value) {
    if (name != cudaFuncAttributeMaxDynamicSharedMemorySize || static_cast<size_t>(value) > cuda::kMaxSharedBytes) {
        return cudaErrorInvalidValue;
    }
    const GpuLock lock = lock_gpu();
    raised_shared_limits[kernel] = value;
    return use_context();
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* address, void** arguments) {
    std::function<void()> work = kernel_work(*config, address, arguments);
    if (!work) {
        return cudaErrorInvalidConfiguration;
    }
    const GpuLock lock = lock_gpu();
    ++stand_in_gpu.launches;
    return enqueue(config->stream, std::move(work), address);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace sardonyx::stand_in
