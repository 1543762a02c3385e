#include "providers/cuda/cuda_device.h"

#include "core/fail.h"
#include "kernels/cuda/movement/movement.h"
#include "providers/cuda/cuda_stream.h"
#include "providers/cuda/device_limits.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {

CudaDevice::~CudaDevice() {
    try {
        closing_.emplace(settings_.traits.index);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): CUDA has shut down, and can start nothing.
    }
}

std::unique_ptr<Stream> CudaDevice::make_stream() {
    const DeviceScope scope(settings_.traits.index);
    return std::make_unique<CudaStream>(shared_from_this());
}

void CudaDevice::synchronize() {
    const DeviceScope scope(settings_.traits.index);
    check(cudaDeviceSynchronize(), "wait for the device");
}

std::optional<DeviceLimits> CudaDevice::limits() const {
    return limits_of(settings_.traits, settings_.use_tf32);
}

Routine CudaDevice::strided_copy(const Geometry& source, const Geometry& destination) const {
    return routine_of(cuda::strided_copy(source, destination));
}

std::byte* CudaDevice::acquire(size_t size) {
    const DeviceScope scope(settings_.traits.index);
    void* memory = nullptr;
    const cudaError_t status = cudaMalloc(&memory, std::max<size_t>(size, 1));
    if (status == cudaErrorMemoryAllocation) {
        dismiss(status);
        fail(ErrorCode::kOutOfMemory, "GPU {} has no room for {} more bytes", settings_.traits.index, size);
    }
    check(status, "allocate memory");
    return static_cast<std::byte*>(memory);
}

void CudaDevice::release(std::byte* memory, size_t /*size*/) noexcept {
    try {
        // On a thread that has chosen no device, CUDA would otherwise start the first one.
        const DeviceScope scope(settings_.traits.index);
        dismiss(cudaFree(memory));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): CUDA has shut down, and has freed the memory itself.
    }
}

}  // namespace sardonyx::cuda
