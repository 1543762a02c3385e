// Devices and their contexts, and what the driver's own libraries say of them.

#include <cuda.h>

#include <algorithm>
#include <map>
#include <utility>

#include "tests/providers/cuda/stand_in/stand_in.h"

sardonyx::stand_in::Gpu stand_in_gpu;

namespace sardonyx::stand_in {
namespace {

thread_local int thread_device = 0;
thread_local cudaStreamCaptureMode thread_capture_mode = cudaStreamCaptureModeGlobal;

void start() {
    const GpuLock lock = lock_gpu();
    stand_in_gpu.is_started = 1;
}

}  // namespace

GpuLock lock_gpu() {
    static std::recursive_mutex& mutex = *new std::recursive_mutex();
    return GpuLock(mutex);
}

int current_device() {
    return thread_device;
}

cudaError_t use_context() {
    const GpuLock lock = lock_gpu();
    start();
    stand_in_gpu.started_devices |= std::int64_t{1} << thread_device;
    return static_cast<cudaError_t>(stand_in_gpu.sticky_error);
}

cudaError_t use_context_unsafely() {
    const GpuLock lock = lock_gpu();
    if (is_capturing()) {
        return cudaErrorStreamCaptureUnsupported;
    }
    if (stand_in_gpu.neighbour_capture != kNoCapture && thread_capture_mode == cudaStreamCaptureModeGlobal) {
        ++stand_in_gpu.broken_captures;
        return cudaErrorStreamCaptureUnsupported;
    }
    return use_context();
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
    start();
    if (stand_in_gpu.driver_version < CUDART_VERSION) {
        return cudaErrorInsufficientDriver;
    }
    *count = static_cast<int>(stand_in_gpu.device_count);
    return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr name, int /*device*/) {
    start();
    const std::map<cudaDeviceAttr, std::int64_t> attributes{
        {cudaDevAttrComputeCapabilityMajor, stand_in_gpu.compute_capability},
        {cudaDevAttrComputeCapabilityMinor, 0},
        {cudaDevAttrMultiProcessorCount, 8},
        {cudaDevAttrClockRate, 1'980'000},
        {cudaDevAttrMemoryClockRate, 2'619'000},
        {cudaDevAttrGlobalMemoryBusWidth, 5120}};
    *value = static_cast<int>(attributes.at(name));
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
    start();
    *device = thread_device;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    if (device >= stand_in_gpu.device_count) {
        return cudaErrorInvalidDevice;
    }
    thread_device = device;
    use_context();
    return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
    use_context();
    std::swap(*mode, thread_capture_mode);
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
    if (const cudaError_t status = use_context(); status != cudaSuccess) {
        return status;
    }
    attributes->binaryVersion = static_cast<int>(10 * stand_in_gpu.compute_capability);
    attributes->ptxVersion = std::min(static_cast<int>(stand_in_gpu.kernel_architecture), attributes->binaryVersion);
    return static_cast<cudaError_t>(stand_in_gpu.kernel_error);
}

CUresult cuDriverGetVersion(int* version) {
    *version = static_cast<int>(stand_in_gpu.driver_version);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
    const GpuLock lock = lock_gpu();
    *flags = 0;
    *is_active = static_cast<int>(stand_in_gpu.started_devices >> device & 1);
    return CUDA_SUCCESS;
}

int nvmlInit_v2() {
    return 0;
}

int nvmlShutdown() {
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
    *count = static_cast<unsigned>(stand_in_gpu.device_count);
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned /*index*/, void** device) {
    *device = &stand_in_gpu;
    return 0;
}

int nvmlDeviceGetCudaComputeCapability(void* /*device*/, int* major, int* minor) {
    *major = static_cast<int>(stand_in_gpu.compute_capability);
    *minor = 0;
    return 0;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace sardonyx::stand_in
