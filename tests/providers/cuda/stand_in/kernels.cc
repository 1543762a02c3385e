// Launches. A kernel's address is that of its host form.

#include <cxxabi.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "tests/providers/cuda/host_form/threads.h"
#include "tests/providers/cuda/stand_in/stand_in.h"

namespace sardonyx::stand_in {
namespace {

constexpr size_t kDefaultSharedBytes = 48 << 10;

std::map<const void*, size_t> raised_shared_limits;
std::set<const void*> launched_kernels;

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

/// For `gpu.py`: a line for each kernel that was launched since the last call.
const char* stand_in_take_kernels() {
    static std::string lines;
    const GpuLock lock = lock_gpu();
    lines.clear();
    for (const void* const kernel : std::exchange(launched_kernels, {})) {
        const char* const mangled = static_cast<const host_form::Function*>(kernel)->mangled_name;
        const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr),
                                                          std::free);
        lines.append(name != nullptr ? name.get() : mangled).push_back('\n');
    }
    return lines.c_str();
}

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
    launched_kernels.insert(address);
    return enqueue(config->stream, std::move(work), address);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace sardonyx::stand_in
