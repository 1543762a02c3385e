#pragma once

#include <string>
#include <string_view>

#include "core/tensor/tensor_ownership.h"
#include "core/threading/checkpoint.h"

// Writing the elements of a new string tensor, so that their text counts towards the memory limit before it exists.

namespace sardonyx {

/// Counts the text of one more element for as long as the tensor lives, and passes a checkpoint.
inline void charge_text(Tensor& tensor, std::size_t length) {
    // The heap keeps about this much beside each block. Short text lies within the element, which is counted already.
    constexpr std::size_t kOverhead = 32;
    if (length > std::string().capacity()) {
        TensorOwnership::charge(tensor, length + kOverhead, "text");
    }
    checkpoint(static_cast<std::int64_t>(length + kOverhead));
}

inline void set_string(Tensor& tensor, std::size_t index, std::string_view text) {
    charge_text(tensor, text.size());
    static_cast<std::string*>(tensor.mutable_data())[index] = text;
}

}  // namespace sardonyx
