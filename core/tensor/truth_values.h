#pragma once

#include <algorithm>

#include "core/tensor/shape.h"
#include "sardonyx/tensor.h"

namespace sardonyx {

/// A bool tensor from one number for each element. A file may hold any number for true, but C++ allows only 1.
template <typename Numbers>
Tensor truth_values(const Shape& shape, const Numbers& numbers) {
    Tensor tensor = Tensor::uninitialized(ElementType::kBool, shape);
    std::ranges::transform(numbers, tensor.mutable_values<bool>().begin(),
                           [](auto number) { return static_cast<int>(number) != 0; });
    return tensor;
}

}  // namespace sardonyx
