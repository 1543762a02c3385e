#include "runtime/session/weight_memories.h"

#include "core/io/file_loader.h"
#include "core/tensor/tensor_ownership.h"

namespace sardonyx {

Tensor HostWeights::keep(const Tensor& constant) {
    const size_t size = constant.byte_size();
    if (const std::shared_ptr<FilePart>& part = TensorOwnership::file_part(constant)) {
        const void* stored = store_.add(size, [&](void* memory) { part->copy_to(static_cast<std::byte*>(memory)); });
        return Tensor::borrow(constant.type(), constant.shape(), stored, size);
    }
    const void* copy =
        store_.add_copy({static_cast<const std::byte*>(constant.data()), size}, TensorOwnership::owner(constant));
    return Tensor::borrow(constant.type(), constant.shape(), copy, size);
}

const void* DeviceWeights::keep(size_t size, FunctionRef<void(void*)> fill) {
    Tensor staged(ElementType::kUInt8, {static_cast<int64_t>(size)});
    fill(staged.mutable_data());
    return keep(staged).data();
}

Tensor DeviceWeights::keep(const Tensor& constant) {
    const size_t size = constant.byte_size();
    std::byte* memory = blocks_.emplace_back(device_.accelerator().allocate(std::max<size_t>(size, 1))).get();
    Tensor copy = Tensor::borrow(constant.type(), constant.shape(), device_.device(), memory, size);
    device_.copy(constant, copy);
    return copy;
}

}  // namespace sardonyx
