#pragma once

#include <memory>

#include "allocators/working_memory.h"
#include "core/memory/recycler.h"
#include "providers/accelerator.h"

namespace sardonyx {

/// Written as `cpu` or `cuda:0`.
std::string to_string(Device device);

/// A session's working memory and streams on one device. Any thread may use it.
class DeviceContext {
public:
    struct StreamSlot {
        std::unique_ptr<Stream> stream;
        Allocation slab;

        void clear() {}
    };
    using BorrowedStream = std::unique_ptr<StreamSlot, Recycler<StreamSlot>::Return>;

    DeviceContext(const std::shared_ptr<Accelerator>& accelerator, const MemorySettings& memory)
        : accelerator_(accelerator),
          allocator_(make_working_memory(memory, accelerator)),
          keeps_room_(memory.arena && memory.limit == 0) {}

    [[nodiscard]] Device device() const { return accelerator_->device(); }
    [[nodiscard]] Accelerator& accelerator() const { return *accelerator_; }
    [[nodiscard]] Allocator& allocator() const { return *allocator_; }

    /// Whether runs may hold more memory than they need, to keep their addresses the same.
    [[nodiscard]] bool keeps_room() const { return keeps_room_; }

    /// The borrower must activate it, and synchronise it before it goes back.
    BorrowedStream borrow_stream();

    void release_idle_slabs();

    /// Uninitialised. It may outlive the context.
    [[nodiscard]] Tensor make_tensor(ElementType type, const Shape& shape) const;

    /// Copies between two tensors of one size, of which at least one lies on this device, and waits for it.
    void copy(const Tensor& source, Tensor& destination);

private:
    std::shared_ptr<Accelerator> accelerator_;
    std::shared_ptr<Allocator> allocator_;
    bool keeps_room_;
    Recycler<StreamSlot> streams_;
};

/// Queues the copy that suits where the two blocks are. At least one is on the stream's device.
void queue_copy(Stream& stream, const void* source, bool from_host, void* destination, bool to_host, size_t size);

inline bool is_on_host(const Tensor& tensor) {
    return tensor.device().kind == Device::Kind::kCpu;
}

}  // namespace sardonyx
