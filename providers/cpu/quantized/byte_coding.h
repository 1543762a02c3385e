#pragma once

#include <string>

#include "core/tensor/element_traits.h"
#include "graph/attributes.h"
#include "kernels/cpu/quantized/simd/integer_kernels.h"

namespace sardonyx::cpu {

inline ByteCoding byte_coding(ElementType type, double scale, double zero_point) {
    const bool is_signed = type == ElementType::kInt8;
    return {static_cast<float>(scale), static_cast<std::int32_t>(zero_point) + (is_signed ? 128 : 0), is_signed};
}

/// The coding that a fused operator's attributes give to one role.
inline ByteCoding byte_coding(const Attributes& attributes, const std::string& role) {
    return byte_coding(element_type_from_number(attributes.integer(role + "_dtype")), attributes.real(role + "_scale"),
                       static_cast<double>(attributes.integer(role + "_zero_point")));
}

}  // namespace sardonyx::cpu
