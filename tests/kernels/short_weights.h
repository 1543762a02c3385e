#pragma once

#include <vector>

#include "core/tensor/tensor_elements.h"
#include "tests/kernels/guarded_array.h"

namespace sardonyx::cpu {

/// The elements as they come back from a type, by the scalar conversions.
inline std::vector<float> rounded_to(ElementType type, const std::vector<float>& elements) {
    const std::vector<double> wide(elements.begin(), elements.end());
    const std::vector<double> rounded = to_doubles(tensor_from_doubles(type, {std::ssize(wide)}, wide));
    return {rounded.begin(), rounded.end()};
}

/// Weights as a product is given them: those of an array, or else a dense copy in a type of 16 bits.
struct TypedWeights {
    TypedWeights(const GuardedArray& array, ElementType type) : geometry(array.geometry()), data(array.data()) {
        if (type == ElementType::kFloat32) {
            return;
        }
        const std::vector<float> elements = array.elements();
        copy = tensor_from_doubles(type, geometry.shape, std::vector<double>(elements.begin(), elements.end()));
        geometry = geometry_of(*copy);
        data = copy->data();
    }

    Geometry geometry;
    const void* data;
    std::optional<Tensor> copy;
};

/// The type to which a product rounds its left operand.
inline ElementType left_type_for(ElementType weights) {
    return weights == ElementType::kBFloat16 ? weights : ElementType::kFloat32;
}

}  // namespace sardonyx::cpu
