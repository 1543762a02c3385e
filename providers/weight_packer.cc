#include "providers/weight_packer.h"

namespace sardonyx {

const float* WeightPacker::packed(const Edge& constant, const std::string& form, int64_t size,
                                  FunctionRef<void(float*, ThreadPool&)> pack) {
    const float*& known = known_[{constant.id(), form}];
    if (known == nullptr) {
        float* memory = store_.allocate<float>(static_cast<size_t>(size)).data();
        pack(memory, pool_);
        known = memory;
    }
    return known;
}

}  // namespace sardonyx
