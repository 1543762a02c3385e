// Devices, memory and streams.

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "core/rounding.h"
#include "tests/providers/cuda/stand_in/stand_in.h"

sardonyx::stand_in::Gpu stand_in_gpu;

namespace sardonyx::stand_in {
namespace {

using Work = std::vector<std::function<void()>>;

struct StreamState {
    Work waiting;
};

/// Any address names a stream, so that a test can make up the caller's.
std::map<cudaStream_t, StreamState> streams;

enum class Space : std::uint8_t { kDevice, kPinned };

struct Allocation {
    size_t size;
    Space space;
};

std::map<const std::byte*, Allocation> allocations;

template <typename Handle>
cudaError_t create(Handle* handle, Work work = {}) {
    ++stand_in_gpu.live_objects;
    *handle = reinterpret_cast<Handle>(new Work(std::move(work)));
    return cudaSuccess;
}

cudaError_t destroy(void* handle) {
    --stand_in_gpu.live_objects;
    delete static_cast<Work*>(handle);
    return cudaSuccess;
}

cudaError_t allocate(void** memory, size_t size, Space space) {
    constexpr size_t kAlignment = 256;
    if (is_capturing()) {
        return cudaErrorStreamCaptureUnsupported;
    }
    if (space == Space::kDevice && std::cmp_greater(size, stand_in_gpu.largest_allocation)) {
        return cudaErrorMemoryAllocation;
    }
    *memory = std::aligned_alloc(kAlignment, round_up(size, kAlignment));
    if (stand_in_gpu.computes != 0) {
        std::memset(*memory, 0xFF, size);  // NaN, in every type of float.
    }
    allocations[static_cast<const std::byte*>(*memory)] = {size, space};
    ++stand_in_gpu.live_objects;
    return cudaSuccess;
}

cudaError_t release(void* memory) {
    if (allocations.erase(static_cast<const std::byte*>(memory)) == 0) {
        return cudaErrorInvalidValue;
    }
    std::free(memory);
    --stand_in_gpu.live_objects;
    return cudaSuccess;
}

bool lies_in(Space space, const void* memory, size_t size) {
    const auto* first = static_cast<const std::byte*>(memory);
    const auto next = allocations.upper_bound(first);
    if (next == allocations.begin()) {
        return false;
    }
    const auto& [start, allocation] = *std::prev(next);
    return allocation.space == space && first + size <= start + allocation.size;
}

}  // namespace

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work, const void* kernel) {
    if (is_capturing()) {
        return capture(stream, std::move(work), kernel);
    }
    stand_in_gpu.last_stream = reinterpret_cast<std::intptr_t>(stream);
    streams[stream].waiting.push_back(std::move(work));
    return cudaSuccess;
}

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

cudaError_t cudaDriverGetVersion(int* version) {
    *version = static_cast<int>(stand_in_gpu.driver_version);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
    if (stand_in_gpu.driver_version < CUDART_VERSION) {
        return cudaErrorInsufficientDriver;
    }
    *count = static_cast<int>(stand_in_gpu.device_count);
    return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr name, int /*device*/) {
    const std::map<cudaDeviceAttr, std::int64_t> attributes{
        {cudaDevAttrComputeCapabilityMajor, stand_in_gpu.compute_capability},
        {cudaDevAttrComputeCapabilityMinor, 0},
        {cudaDevAttrMultiProcessorCount, 8}};
    *value = static_cast<int>(attributes.at(name));
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    return device < stand_in_gpu.device_count ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaMalloc(void** memory, size_t size) {
    return allocate(memory, size, Space::kDevice);
}

cudaError_t cudaHostAlloc(void** memory, size_t size, unsigned /*flags*/) {
    return allocate(memory, size, Space::kPinned);
}

cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned /*flags*/) {
    *device = host;
    return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
    return release(memory);
}

cudaError_t cudaFreeHost(void* memory) {
    return release(memory);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind, cudaStream_t stream) {
    if (!lies_in(kind == cudaMemcpyDeviceToHost ? Space::kPinned : Space::kDevice, to, size) ||
        !lies_in(kind == cudaMemcpyHostToDevice ? Space::kPinned : Space::kDevice, from, size)) {
        return cudaErrorInvalidValue;
    }
    return enqueue(stream, [=] { std::memcpy(to, from, size); });
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t size, cudaStream_t stream) {
    return lies_in(Space::kDevice, memory, size) ? enqueue(stream, [=] { std::memset(memory, value, size); })
                                                 : cudaErrorInvalidValue;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
    return create(stream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    streams.erase(stream);
    forget_stream(stream);
    return destroy(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    if (is_capturing()) {
        return cudaErrorStreamCaptureUnsupported;
    }
    for (const auto& work : std::exchange(streams[stream].waiting, {})) {
        work();
    }
    return cudaSuccess;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace sardonyx::stand_in
