#include "runtime/execution/device_work.h"

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

#include "runtime/placement/provider_set.h"
#include "sardonyx/error.h"

namespace sardonyx {

DeviceQueue::~DeviceQueue() {
    try {
        wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report.
    }
    if (!device_.keeps_room()) {
        slot_->slab.reset();
    }
}

Stream& DeviceQueue::stream() {
    slot_->stream->activate();
    slot_->stream->lend(pool_);
    is_busy_ = true;
    return *slot_->stream;
}

void DeviceQueue::allocate(FunctionRef<void()> attempt) {
    try {
        attempt();
    } catch (const Error& error) {
        if (error.code() != ErrorCode::kOutOfMemory) {
            throw;
        }
        wait();
        slot_->slab.reset();
        device_.release_idle_slabs();
        attempt();
    }
}

Tensor DeviceQueue::make_tensor(ElementType type, const Shape& shape) {
    std::optional<Tensor> tensor;
    allocate([&] { tensor = device_.make_tensor(type, shape); });
    new_bytes_ += tensor->byte_size();
    return *tensor;
}

std::span<std::byte> DeviceQueue::slab(size_t size) {
    Allocation& slab = slot_->slab;
    if (slab == nullptr || slab.get_deleter().size < size) {
        wait();
        slab.reset();
        allocate([&] { slab = device_.allocator().allocate(std::max<size_t>(size, 1)); });
    }
    return {slab.get(), slab.get_deleter().size};
}

void DeviceQueue::keep(const Tensor& tensor) {
    kept_tensors_.push_back(tensor);
    new_bytes_ += is_on_host(tensor) ? tensor.byte_size() : 0;
}

void DeviceQueue::limit_backlog() {
    constexpr size_t kMostBytes = size_t{64} << 20;
    constexpr size_t kMostTensors = 4096;
    if (new_bytes_ > kMostBytes || kept_tensors_.size() > kMostTensors) {
        wait();
    }
}

void DeviceQueue::wait() {
    if (std::exchange(is_busy_, false)) {
        await([&] { slot_->stream->synchronize(); });
    }
    kept_tensors_.clear();
    kept_owners_.clear();
    new_bytes_ = 0;
}

void DeviceQueue::await(FunctionRef<void()> synchronize) {
    try {
        synchronize();
    } catch (const Error& error) {
        has_met_bad_data_ |= error.code() == ErrorCode::kInvalidArgument;
        throw;
    }
}

DeviceQueue& DeviceWork::on(DeviceContext& device) {
    const auto found =
        std::ranges::find_if(queues_, [&](const DeviceQueue& queue) { return &queue.device() == &device; });
    return found != queues_.end() ? *found : queues_.emplace_back(device, pool_);
}

DeviceQueue& DeviceWork::on(Device device) {
    return on(providers_.context_of(device));
}

void DeviceWork::start_copy(const Tensor& source, Tensor destination) {
    DeviceQueue& queue = on(is_on_host(source) ? destination.device() : source.device());
    queue.keep(source);
    queue.keep(destination);
    queue_copy(queue.stream(), source.data(), is_on_host(source), destination.mutable_data(), is_on_host(destination),
               source.byte_size());
    is_downloading_ |= is_on_host(destination);
}

Tensor DeviceWork::start_download(const Tensor& tensor) {
    if (is_on_host(tensor)) {
        return tensor;
    }
    Tensor copy = Tensor::uninitialized(tensor.type(), tensor.shape());
    start_copy(tensor, copy);
    return copy;
}

void DeviceWork::finish_downloads() {
    if (is_downloading_) {
        wait();
    }
}

Value DeviceWork::on_host(const Value& value) {
    if (value.kind() != Value::Kind::kTensor) {
        return value;
    }
    Tensor copy = start_download(value.tensor());
    finish_downloads();
    return copy;
}

Tensor DeviceWork::on_device(const Tensor& tensor, DeviceContext& device) {
    if (tensor.device() == device.device()) {
        return tensor;
    }
    const Tensor source = on_host(tensor).tensor();
    Tensor copy = on(device).make_tensor(tensor.type(), Shape(tensor.shape()));
    start_copy(source, copy);
    return copy;
}

void DeviceWork::wait() {
    is_downloading_ = false;
    std::ranges::for_each(queues_, &DeviceQueue::wait);
}

bool DeviceWork::has_met_bad_data() const {
    return std::ranges::any_of(queues_, &DeviceQueue::has_met_bad_data);
}

}  // namespace sardonyx
