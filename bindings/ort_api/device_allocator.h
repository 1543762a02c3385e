#pragma once

#include <mutex>
#include <unordered_map>

#include "bindings/ort_api/memory.h"
#include "sardonyx/session.h"

namespace sardonyx::ort {

/// Lends a client the memory of a session's device. What the client has not freed goes back with the allocator.
class DeviceAllocator : public Allocator {
public:
    /// Throws unless the session runs on that device.
    DeviceAllocator(const Session& session, const MemoryInfo& memory);

    /// Null unless the allocator is of this class.
    static DeviceAllocator* of(Allocator* allocator);

    /// It may outlive the allocator.
    [[nodiscard]] Tensor make_tensor(ElementType type, std::span<const std::int64_t> shape) const;

private:
    static void* lend(Allocator* allocator, std::size_t size) noexcept;
    static void take_back(Allocator* allocator, void* memory) noexcept;
    static const MemoryInfo* describe(const Allocator* allocator);

    Session session_;
    MemoryInfo memory_;
    std::mutex mutex_;
    std::unordered_map<void*, Tensor> lent_;
};

}  // namespace sardonyx::ort
