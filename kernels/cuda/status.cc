#include "kernels/cuda/status.h"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "core/fail.h"
#include "kernels/cuda/driver_functions.h"

namespace sardonyx::cuda {
namespace {

constexpr int kNoDevice = -1;
std::atomic<int> last_selected_device = kNoDevice;

/// After one of these, every call of CUDA in the process fails in the same way.
bool is_sticky(cudaError_t status) {
    constexpr auto kSticky = std::to_array<cudaError_t>({
        cudaErrorAssert,
        cudaErrorECCUncorrectable,
        cudaErrorExternalDevice,
        cudaErrorHardwareStackError,
        cudaErrorIllegalAddress,
        cudaErrorIllegalInstruction,
        cudaErrorInvalidAddressSpace,
        cudaErrorInvalidPc,
        cudaErrorLaunchFailure,
        cudaErrorLaunchTimeout,
        cudaErrorMisalignedAddress,
        cudaErrorMpsClientTerminated,
        cudaErrorNvlinkUncorrectable,
#if CUDART_VERSION >= 12080
        cudaErrorContained,
        cudaErrorTensorMemoryLeak,
#endif
    });
    return std::ranges::find(kSticky, status) != kSticky.end();
}

/// Returns the device that was current.
int select_device(int device) {
    int previous = 0;
    check(cudaGetDevice(&previous), "tell the current device");
    check(cudaSetDevice(device), "select the device");
    if (last_selected_device.load(std::memory_order_relaxed) != device) {
        last_selected_device = device;
    }
    return previous;
}

bool first_device_has_context() {
    static auto* const kGetState =
        find_function<decltype(cuDevicePrimaryCtxGetState)>(kDriverLibrary, "cuDevicePrimaryCtxGetState");
    unsigned flags = 0;
    int is_active = 0;
    return kGetState != nullptr && kGetState(0, &flags, &is_active) == CUDA_SUCCESS && is_active != 0;
}

}  // namespace

void check(cudaError_t status, const char* action) {
    if (status != cudaSuccess) {
        dismiss(status);
        fail(status == cudaErrorMemoryAllocation ? ErrorCode::kOutOfMemory : ErrorCode::kProviderFailure,
             "CUDA failed to {}: {} ({}){}", action, cudaGetErrorString(status), cudaGetErrorName(status),
             is_sticky(status) ? "; this spoils the GPU's context for every library, so the process must restart" : "");
    }
}

void dismiss(cudaError_t status) noexcept {
    if (status != cudaSuccess) {
        cudaGetLastError();
    }
}

int device_attribute(int device, cudaDeviceAttr name) {
    int value = 0;
    check(cudaDeviceGetAttribute(&value, name, device), "describe the device");
    return value;
}

DeviceScope::DeviceScope(int device) : device_(device), previous_(select_device(device)) {}

DeviceScope::~DeviceScope() {
    // A thread that never chose a device is said to have the first, and selecting a device starts it.
    if (previous_ != device_ && (previous_ != 0 || first_device_has_context())) {
        dismiss(cudaSetDevice(previous_));
    }
}

void destroy_on_started_device(void (*destroy)(void*), void* object) noexcept {
    std::optional<DeviceScope> scope;
    try {
        if (const int device = last_selected_device; device != kNoDevice) {
            scope.emplace(device);
        }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): CUDA has shut down, and can start nothing.
    }
    destroy(object);
}

}  // namespace sardonyx::cuda
