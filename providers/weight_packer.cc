#include "providers/weight_packer.h"

#include "core/tensor/tensor_ownership.h"

namespace sardonyx {

WeightPacker::Forms& WeightPacker::forms_of(const Tensor& constant) {
    const std::weak_ptr<const void> source = TensorOwnership::identity(constant);
    return known_.try_emplace(source.lock().get(), source).first;
}

size_t WeightPacker::identity(const Edge* constant) {
    if (constant == nullptr) {
        return 0;
    }
    size_t& number = forms_of(constant->constant()).identity;
    number = number != 0 ? number : ++last_identity_;
    return number;
}

Tensor WeightPacker::stored(const Tensor& constant) {
    if (constant.type() == ElementType::kString || constant.byte_size() == 0) {
        return constant.clone();
    }
    std::optional<Tensor>& known = forms_of(constant).plain;
    if (!known) {
        known = memory_.keep(constant);
    }
    return *known;
}

const void* WeightPacker::find_or_fill(const Tensor& constant, const std::string& form, size_t size,
                                       FunctionRef<void(void*)> fill) {
    const void*& known = forms_of(constant).packed[form];
    if (known == nullptr) {
        known = memory_.keep(size, fill);
    }
    return known;
}

}  // namespace sardonyx
