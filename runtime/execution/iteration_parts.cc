#include "runtime/execution/iteration_parts.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/tensor/element_traits.h"
#include "kernels/cpu/movement/tensor_parts.h"
#include "runtime/execution/device_work.h"

namespace sardonyx {
namespace {

/// A device copies whole bytes.
bool can_copy_on_device(const Tensor& tensor) {
    return !is_on_host(tensor) && element_size(tensor.type()) > 0 && tensor.element_count() > 0;
}

/// A dense copy of the elements that start `offset` of them into `whole`.
Tensor gathered(const Tensor& whole, int64_t offset, const Geometry& source, const ExecutionContext& context) {
    DeviceQueue& queue = context.devices->on(whole.device());
    const Routine copy = queue.device().accelerator().strided_copy(source, Geometry::dense(source.type, source.shape));
    Tensor result = queue.make_tensor(source.type, source.shape);
    std::byte* const scratch = queue.slab(copy.scratch_size).data();
    queue.keep(whole);
    queue.keep(result);
    const std::array<const void*, 1> inputs{static_cast<const std::byte*>(whole.data()) +
                                            offset * element_size(source.type)};
    const std::array outputs{result.mutable_data()};
    copy.execute({inputs, outputs[0], outputs, scratch, context.pool, &queue.stream()});
    return result;
}

Tensor stack_on_device(std::span<const Tensor> parts, const Tensor& example, const ExecutionContext& context) {
    Shape shape(example.shape());
    shape.insert(0, std::ssize(parts));
    DeviceQueue& queue = context.devices->on(example.device());
    Tensor whole = queue.make_tensor(example.type(), shape);
    queue.keep(whole);
    Stream& stream = queue.stream();
    auto* next = static_cast<std::byte*>(whole.mutable_data());
    for (const Tensor& part : parts) {
        queue.keep(part);
        queue_copy(stream, part.data(), is_on_host(part), next, false, part.byte_size());
        next += part.byte_size();
    }
    return whole;
}

}  // namespace

Tensor pick_out(const Tensor& whole, size_t axis, int64_t position, const ExecutionContext& context) {
    if (!can_copy_on_device(whole)) {
        return cpu::pick_out(context.devices->on_host(whole).tensor(), axis, position);
    }
    const Geometry all = Geometry::dense(whole.type(), Shape(whole.shape()));
    return gathered(whole, position * all.strides[axis], all.without_axis(axis), context);
}

Tensor stack(std::span<const Tensor> parts, int64_t axis, const ExecutionContext& context) {
    if (std::ranges::all_of(parts, is_on_host)) {
        return cpu::join(parts, axis, true);
    }
    const Tensor& example = *std::ranges::find_if_not(parts, is_on_host);
    const auto is_alike = [&](const Tensor& part) {
        return std::ranges::equal(part.shape(), example.shape()) &&
               (is_on_host(part) || part.device() == example.device());
    };
    if (!can_copy_on_device(example) || !std::ranges::all_of(parts, is_alike)) {
        std::vector<Tensor> copies;
        for (const Tensor& part : parts) {
            copies.push_back(context.devices->start_download(part));
        }
        context.devices->finish_downloads();
        return cpu::join(copies, axis, true);
    }
    const size_t place = normalize_axis(axis, example.shape().size() + 1);
    Tensor whole = stack_on_device(parts, example, context);
    if (place == 0) {
        return whole;
    }
    std::vector<int64_t> order(whole.shape().size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + 1, order.begin() + static_cast<std::ptrdiff_t>(place) + 1);
    return gathered(whole, 0, Geometry::dense(whole.type(), Shape(whole.shape())).transposed(order), context);
}

}  // namespace sardonyx
