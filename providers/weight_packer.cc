#include "providers/weight_packer.h"

#include <cstring>

#include "core/tensor_ownership.h"

namespace sardonyx {

Tensor WeightPacker::stored(const Tensor& constant) {
    const size_t size = constant.byte_size();
    if (constant.type() == ElementType::kString || size == 0) {
        return constant.clone();
    }
    const void* copy =
        find_or_fill(constant, "", size, [&](void* memory) { std::memcpy(memory, constant.data(), size); });
    return Tensor::borrow(constant.type(), constant.shape(), copy, size);
}

const void* WeightPacker::find_or_fill(const Tensor& constant, const std::string& form, size_t size,
                                       FunctionRef<void(void*)> fill) {
    const void*& known = known_[TensorOwnership::identity(constant)][form];
    if (known == nullptr) {
        void* memory = store_.allocate_bytes(size).data();
        fill(memory);
        known = memory;
    }
    return known;
}

}  // namespace sardonyx
