#include "bindings/ort_api/device_allocator.h"

#include "bindings/ort_api/slot_names.h"
#include "runtime/profiling/diagnostics.h"

namespace sardonyx::ort {

DeviceAllocator::DeviceAllocator(const Session& session, const MemoryInfo& memory)
    : Allocator{kNewestApiVersion, lend, take_back, describe, lend, {}}, session_(session), memory_(memory) {
    std::ignore = make_tensor(ElementType::kUInt8, {});
}

DeviceAllocator* DeviceAllocator::of(Allocator* allocator) {
    return allocator != nullptr && allocator->allocate == lend ? static_cast<DeviceAllocator*>(allocator) : nullptr;
}

Tensor DeviceAllocator::make_tensor(ElementType type, std::span<const std::int64_t> shape) const {
    return diagnostics::make_device_tensor(session_, memory_.device(), type, shape);
}

void* DeviceAllocator::lend(Allocator* allocator, std::size_t size) noexcept {
    auto& self = *static_cast<DeviceAllocator*>(allocator);
    if (size == 0) {
        return nullptr;
    }
    try {
        Tensor bytes = self.make_tensor(ElementType::kUInt8, std::array{static_cast<std::int64_t>(size)});
        void* const memory = bytes.mutable_data();
        const std::scoped_lock lock(self.mutex_);
        self.lent_.emplace(memory, std::move(bytes));
        return memory;
    } catch (const std::exception&) {
        return nullptr;
    }
}

void DeviceAllocator::take_back(Allocator* allocator, void* memory) noexcept {
    auto& self = *static_cast<DeviceAllocator*>(allocator);
    const std::scoped_lock lock(self.mutex_);
    self.lent_.erase(memory);
}

const MemoryInfo* DeviceAllocator::describe(const Allocator* allocator) {
    return &static_cast<const DeviceAllocator*>(allocator)->memory_;
}

}  // namespace sardonyx::ort
