#include "bindings/ort_api/memory.h"

#include <cstdlib>
#include <new>
#include <utility>

#include "bindings/ort_api/device_allocator.h"
#include "bindings/ort_api/sessions.h"
#include "bindings/ort_api/slot_names.h"
#include "bindings/ort_api/table.h"

namespace sardonyx::ort {
namespace {

constexpr std::size_t kAlignment = 64;

void* allocate_on_host(Allocator* /*allocator*/, std::size_t size) {
    void* memory = nullptr;
    return size > 0 && posix_memalign(&memory, kAlignment, size) == 0 ? memory : nullptr;
}

void free_on_host(Allocator* /*allocator*/, void* memory) {
    std::free(memory);
}

const MemoryInfo* host_info(const Allocator* /*allocator*/) {
    static const MemoryInfo& info = *new MemoryInfo();
    return &info;
}

std::unique_ptr<MemoryInfo> create_memory_info(std::string_view name, int allocator_kind, int id, int memory_kind) {
    return std::make_unique<MemoryInfo>(std::string(name), allocator_kind, id, memory_kind);
}

constexpr int kCpuDevice = 0;
constexpr int kGpuDevice = 1;
constexpr std::uint32_t kNvidia = 0x10DE;

bool is_host_memory(const MemoryInfo& info) {
    return info.name == "Cpu" || info.name == "CudaPinned" || info.name == "OpenVINO_CPU";
}

void define_memory_info(Table& api) {
    api.define<"CreateMemoryInfo", create_memory_info>();
    api.define<"CreateCpuMemoryInfo">(
        [](int allocator_kind, int memory_kind) { return create_memory_info("Cpu", allocator_kind, 0, memory_kind); });
    api.define_release<MemoryInfo>("ReleaseMemoryInfo");
    api.define<"CompareMemoryInfo">(
        [](const MemoryInfo& left, const MemoryInfo& right) { return left == right ? 0 : -1; });
    api.define<"MemoryInfoGetName">([](const MemoryInfo& info) { return info.name.c_str(); });
    api.define<"MemoryInfoGetId">([](const MemoryInfo& info) { return info.id; });
    api.define<"MemoryInfoGetMemType">([](const MemoryInfo& info) { return info.memory_kind; });
    api.define<"MemoryInfoGetType">([](const MemoryInfo& info) { return info.allocator_kind; });
    api.define_plain("MemoryInfoGetDeviceType", [](const MemoryInfo* info, int* type) {
        *type = is_host_memory(*info) ? kCpuDevice : kGpuDevice;
    });
    api.define_plain("MemoryInfoGetDeviceMemType", [](const MemoryInfo* info) {
        constexpr int kHostAccessible = 5;
        return info->name == "CudaPinned" ? kHostAccessible : 0;
    });
    api.define_plain("MemoryInfoGetVendorId",
                     [](const MemoryInfo* info) { return info->name.starts_with("Cuda") ? kNvidia : 0; });
}

}  // namespace

MemoryInfo MemoryInfo::of(Device device) {
    return {.name = device.kind == Device::Kind::kCuda ? "Cuda" : "Cpu", .id = device.index};
}

Device MemoryInfo::device() const {
    if (is_host_memory(*this)) {
        return {};
    }
    // Bindings describe the memory of every provider that they know, and use few of them.
    if (name != "Cuda") {
        refuse("no provider has the memory '" + name + "'; the kinds are Cpu, Cuda and CudaPinned");
    }
    return {Device::Kind::kCuda, id};
}

void* allocate_bytes(Allocator& allocator, std::size_t size) {
    void* memory = size > 0 ? allocator.allocate(&allocator, size) : nullptr;
    if (memory == nullptr && size > 0) {
        throw std::bad_alloc();
    }
    return memory;
}

char* text_for_client(Allocator& allocator, std::string_view text) {
    ClientArray<char> copy = allocate_array<char>(allocator, text.size() + 1);
    *std::ranges::copy(text, copy.get()).out = '\0';
    return copy.release();
}

void copy_to_buffer(const std::string& text, char* buffer, std::size_t& size) {
    const std::size_t capacity = std::exchange(size, text.size() + 1);
    if (buffer != nullptr) {
        require(capacity >= size, "the buffer is too small");
        std::copy_n(text.c_str(), size, buffer);
    }
}

Allocator& default_allocator() {
    static Allocator allocator{kNewestApiVersion, allocate_on_host, free_on_host, host_info, allocate_on_host};
    return allocator;
}

void define_memory(Table& api) {
    define_memory_info(api);
    api.define<"GetAllocatorWithDefaultOptions">([] { return &default_allocator(); });
    api.define<"CreateAllocator">([](const OpenSession& session, const MemoryInfo& info) -> Allocator* {
        return info.device() == Device() ? &default_allocator() : new DeviceAllocator(session, info);
    });
    api.define_plain("ReleaseAllocator", [](Allocator* allocator) { delete DeviceAllocator::of(allocator); });
    api.define<"AllocatorAlloc", allocate_bytes>();
    api.define<"AllocatorFree">([](Allocator& allocator, void* memory) { allocator.free(&allocator, memory); });
    api.define<"AllocatorGetInfo">([](const Allocator& allocator) { return allocator.info(&allocator); });
}

}  // namespace sardonyx::ort
