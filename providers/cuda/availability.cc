#include "providers/cuda/availability.h"

#include <cuda.h>
#include <cudnn_graph.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "kernels/cuda/driver_functions.h"
#include "kernels/cuda/probe.h"
#include "kernels/cuda/status.h"

namespace sardonyx::cuda {
namespace {

constexpr ErrorCode kUnavailable = ErrorCode::kProviderUnavailable;
constexpr int kLeastComputeCapability = 80;

std::string cuda_version(int number) {
    return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
}

std::string capability_text(int capability) {
    return fmt::format("{}.{}", capability / 10, capability % 10);
}

[[noreturn]] void fail_for_no_driver() {
    fail(kUnavailable,
         "there is no NVIDIA driver; install one for CUDA {} or, in a container, give it access to the GPU",
         cuda_version(CUDART_VERSION));
}

[[noreturn]] void fail_for_old_driver(int version) {
    fail(kUnavailable, "the NVIDIA driver serves CUDA up to {}, but this build needs {}; install a newer driver",
         cuda_version(version), cuda_version(CUDART_VERSION));
}

[[noreturn]] void fail_for_no_device() {
    fail(kUnavailable, "the NVIDIA driver sees no GPU; check nvidia-smi and the variable CUDA_VISIBLE_DEVICES");
}

void require_capability(int index, int capability) {
    if (capability < kLeastComputeCapability) {
        fail(kUnavailable, "GPU {} has compute capability {}; use one of {} or more", index,
             capability_text(capability), capability_text(kLeastComputeCapability));
    }
}

/// Zero if there is no driver. Unlike the runtime's function, the driver's own starts nothing.
int driver_version() {
    auto* const get_version = find_function<decltype(cuDriverGetVersion)>(kDriverLibrary, "cuDriverGetVersion");
    int version = 0;
    return get_version != nullptr && get_version(&version) == CUDA_SUCCESS ? version : 0;
}

/// The compute capability of each GPU, hidden or not, if NVML tells. Not every toolkit has its header.
std::optional<std::vector<int>> list_capabilities() {
    constexpr int kSuccess = 0;
    constexpr int kDriverNotLoaded = 9;
    auto* const start = find_function<int()>(kManagementLibrary, "nvmlInit_v2");
    auto* const stop = find_function<int()>(kManagementLibrary, "nvmlShutdown");
    auto* const get_count = find_function<int(unsigned*)>(kManagementLibrary, "nvmlDeviceGetCount_v2");
    auto* const get_device = find_function<int(unsigned, void**)>(kManagementLibrary, "nvmlDeviceGetHandleByIndex_v2");
    auto* const get_capability =
        find_function<int(void*, int*, int*)>(kManagementLibrary, "nvmlDeviceGetCudaComputeCapability");
    if (start == nullptr || stop == nullptr || get_count == nullptr || get_device == nullptr ||
        get_capability == nullptr) {
        return std::nullopt;
    }
    if (const int status = start(); status != kSuccess) {
        return status == kDriverNotLoaded ? std::optional(std::vector<int>()) : std::nullopt;
    }
    unsigned count = 0;
    bool is_known = get_count(&count) == kSuccess;
    std::vector<int> capabilities;
    for (unsigned index = 0; is_known && index < count; ++index) {
        void* device = nullptr;
        int major = 0;
        int minor = 0;
        is_known = get_device(index, &device) == kSuccess && get_capability(device, &major, &minor) == kSuccess;
        capabilities.push_back(10 * major + minor);
    }
    stop();
    return is_known ? std::optional(capabilities) : std::nullopt;
}

/// CUDA reads the variable's list up to the first entry that names no device. A UUID is taken on trust.
bool hides_every_device(std::optional<size_t> device_count) {
    const char* const variable = std::getenv("CUDA_VISIBLE_DEVICES");  // NOLINT(concurrency-mt-unsafe): as CUDA does.
    if (variable == nullptr) {
        return false;
    }
    const std::string_view list(variable);
    int first = 0;
    if (std::from_chars(list.begin(), list.end(), first).ec != std::errc()) {
        return list.empty();
    }
    return first < 0 || (device_count && static_cast<size_t>(first) >= *device_count);
}

[[noreturn]] void fail_to_count_devices(cudaError_t status) {
    const int driver = driver_version();
    if (driver == 0 || status == cudaErrorStubLibrary) {
        fail_for_no_driver();
    }
    if (status == cudaErrorInsufficientDriver) {
        fail_for_old_driver(driver);
    }
    if (status == cudaErrorNoDevice) {
        fail_for_no_device();
    }
    fail(kUnavailable,
         "CUDA cannot start: {} ({}); check nvidia-smi, and do not use a GPU in a process forked from one that has",
         cudaGetErrorString(status), cudaGetErrorName(status));
}

/// Null unless the status says that the library holds no code which the driver can run on the device.
const char* cure_for_kernels(cudaError_t status) {
    switch (status) {
        case cudaErrorInvalidDeviceFunction:
        case cudaErrorNoKernelImageForDevice:
            return "";
        case cudaErrorInvalidPtx:
        case cudaErrorUnsupportedPtxVersion:
            return "install a newer driver, or ";
        case cudaErrorJitCompilationDisabled:
            return "unset CUDA_DISABLE_PTX_JIT, or ";
        case cudaErrorJitCompilerNotFound:
            return "install the driver's libnvidia-ptxjitcompiler, or ";
        default:
            return nullptr;
    }
}

}  // namespace

void foresee_device() {
    const int driver = driver_version();
    if (driver == 0) {
        fail_for_no_driver();
    }
    // A driver serves every minor version of its major one.
    if (driver / 1000 < CUDART_VERSION / 1000) {
        fail_for_old_driver(driver);
    }
    const std::optional<std::vector<int>> capabilities = list_capabilities();
    const std::optional<size_t> count = capabilities ? std::optional(capabilities->size()) : std::nullopt;
    if (count == 0U || hides_every_device(count)) {
        fail_for_no_device();
    }
    if (capabilities) {
        const auto best = std::ranges::max_element(*capabilities);
        require_capability(static_cast<int>(best - capabilities->begin()), *best);
    }
}

DeviceTraits find_device(int index) {
    int count = 0;
    if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
        dismiss(status);
        fail_to_count_devices(status);
    }
    if (index >= count) {
        fail(kUnavailable, "there is no GPU {}; give 'device_id' a number below {}, or check CUDA_VISIBLE_DEVICES",
             index, count);
    }
    const int capability = 10 * device_attribute(index, cudaDevAttrComputeCapabilityMajor) +
                           device_attribute(index, cudaDevAttrComputeCapabilityMinor);
    require_capability(index, capability);
    return {.index = index,
            .multiprocessors = device_attribute(index, cudaDevAttrMultiProcessorCount),
            .compute_capability = capability};
}

int probe_kernels(const DeviceTraits& device) {
    const DeviceScope scope(device.index);
    cudaFuncAttributes attributes{};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, probe_kernel());
    if (const char* const cure = cure_for_kernels(status)) {
        dismiss(status);
        fail(kUnavailable,
             "GPU {}, of compute capability {}, cannot launch this build's kernels: {} ({}); {}build with {} in "
             "CMAKE_CUDA_ARCHITECTURES",
             device.index, capability_text(device.compute_capability), cudaGetErrorString(status),
             cudaGetErrorName(status), cure, device.compute_capability);
    }
    check(status, "load a kernel");
    return attributes.ptxVersion;
}

void require_matching_cudnn() {
    if (const auto version = static_cast<int>(cudnnGetCudartVersion()); version / 1000 != CUDART_VERSION / 1000) {
        fail(kUnavailable, "the cuDNN that was loaded is for CUDA {}; put one for CUDA {} first on the library path",
             cuda_version(version), CUDART_VERSION / 1000);
    }
}

}  // namespace sardonyx::cuda
