// Device memory, pinned memory and copies.

#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>

#include "core/rounding.h"
#include "tests/providers/cuda/stand_in/stand_in.h"

namespace sardonyx::stand_in {
namespace {

struct Allocation {
    size_t size;
    cudaMemoryType space;
};

// It is never destroyed, because some memory is freed only while the process exits.
auto& allocations = *new std::map<const std::byte*, Allocation>();  // NOLINT(cert-err58-cpp)

cudaError_t allocate(void** memory, size_t size, cudaMemoryType space) {
    constexpr size_t kAlignment = 256;
    const GpuLock lock = lock_gpu();
    if (const cudaError_t status = use_context_unsafely(); status != cudaSuccess) {
        return status;
    }
    if (space == cudaMemoryTypeDevice && std::cmp_greater(size, stand_in_gpu.largest_allocation)) {
        return cudaErrorMemoryAllocation;
    }
    *memory = std::aligned_alloc(kAlignment, round_up(size, kAlignment));
    if (stand_in_gpu.computes != 0) {
        std::memset(*memory, 0xFF, size);  // NaN, in every type of float.
    }
    allocations[static_cast<const std::byte*>(*memory)] = {size, space};
    count_objects(1);
    return cudaSuccess;
}

cudaError_t release(void* memory) {
    const GpuLock lock = lock_gpu();
    const cudaError_t status = use_context_unsafely();
    if (status == cudaErrorStreamCaptureUnsupported) {
        return status;
    }
    finish_every_stream();
    if (allocations.erase(static_cast<const std::byte*>(memory)) == 0) {
        return cudaErrorInvalidValue;
    }
    std::free(memory);
    count_objects(-1);
    return status;
}

/// Unregistered, unless one allocation holds all of it.
cudaMemoryType space_of(const void* memory, size_t size) {
    const auto* first = static_cast<const std::byte*>(memory);
    const auto next = allocations.upper_bound(first);
    if (next == allocations.begin()) {
        return cudaMemoryTypeUnregistered;
    }
    const auto& [start, allocation] = *std::prev(next);
    return first + size <= start + allocation.size ? allocation.space : cudaMemoryTypeUnregistered;
}

std::int64_t& bytes_moved(cudaMemcpyKind kind) {
    if (kind == cudaMemcpyHostToDevice) {
        return stand_in_gpu.uploaded_bytes;
    }
    return kind == cudaMemcpyDeviceToHost ? stand_in_gpu.downloaded_bytes : stand_in_gpu.copied_bytes;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaMalloc(void** memory, size_t size) {
    return allocate(memory, size, cudaMemoryTypeDevice);
}

cudaError_t cudaHostAlloc(void** memory, size_t size, unsigned /*flags*/) {
    return allocate(memory, size, cudaMemoryTypeHost);
}

cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned /*flags*/) {
    *device = host;
    return use_context();
}

cudaError_t cudaFree(void* memory) {
    return release(memory);
}

cudaError_t cudaFreeHost(void* memory) {
    return release(memory);
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
    const GpuLock lock = lock_gpu();
    ++stand_in_gpu.pointer_queries;
    *attributes = {.type = space_of(address, 1)};
    return use_context();
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
    const GpuLock lock = lock_gpu();
    if (space_of(to, size) != (kind == cudaMemcpyDeviceToHost ? cudaMemoryTypeHost : cudaMemoryTypeDevice) ||
        space_of(from, size) != (kind == cudaMemcpyHostToDevice ? cudaMemoryTypeHost : cudaMemoryTypeDevice)) {
        return cudaErrorInvalidValue;
    }
    return enqueue(stream, [=] {
        std::memmove(to, from, size);
        bytes_moved(kind) += static_cast<std::int64_t>(size);
    });
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t size, cudaStream_t stream) {
    const GpuLock lock = lock_gpu();
    return space_of(memory, size) == cudaMemoryTypeDevice ? enqueue(stream, [=] { std::memset(memory, value, size); })
                                                          : cudaErrorInvalidValue;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace sardonyx::stand_in
