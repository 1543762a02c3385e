#include "runtime/placement/device_context.h"

#include <fmt/core.h>

#include "core/fail.h"
#include "core/tensor/element_traits.h"

namespace sardonyx {
namespace {

struct DeviceElements {
    std::shared_ptr<Allocator> allocator;
    Allocation memory;
};

}  // namespace

std::string to_string(Device device) {
    return device.kind == Device::Kind::kCpu ? "cpu" : fmt::format("cuda:{}", device.index);
}

DeviceContext::BorrowedStream DeviceContext::borrow_stream() {
    BorrowedStream slot = streams_.borrow();
    if (slot->stream == nullptr) {
        slot->stream = accelerator_->make_stream();
    }
    return slot;
}

void DeviceContext::release_idle_slabs() {
    streams_.for_each_idle([](StreamSlot& slot) { slot.slab.reset(); });
}

Tensor DeviceContext::make_tensor(ElementType type, const Shape& shape) const {
    require(type != ElementType::kString, "strings cannot lie on a device");
    const size_t size = storage_size(type, element_count(shape));
    const auto elements = std::make_shared<DeviceElements>();
    elements->allocator = allocator_;
    elements->memory = allocator_->allocate(std::max<size_t>(size, 1));
    return Tensor::borrow(type, shape, device(), elements->memory.get(), size, elements);
}

void DeviceContext::copy(const Tensor& source, Tensor& destination) {
    const BorrowedStream slot = borrow_stream();
    slot->stream->activate();
    queue_copy(*slot->stream, source.data(), is_on_host(source), destination.mutable_data(), is_on_host(destination),
               source.byte_size());
    slot->stream->synchronize();
}

void queue_copy(Stream& stream, const void* source, bool from_host, void* destination, bool to_host, size_t size) {
    if (size == 0) {
        return;
    }
    if (from_host) {
        stream.upload(source, destination, size);
    } else if (to_host) {
        stream.download(source, destination, size);
    } else {
        stream.copy(source, destination, size);
    }
}

}  // namespace sardonyx
