#pragma once

#include <cstdint>

#include "kernels/common/elementwise_program.h"
#include "kernels/cpu/quantized/simd/integer_kernels.h"

namespace sardonyx::cpu {

inline ByteCoding byte_coding(ElementType type, double scale, double zero_point) {
    const bool is_signed = type == ElementType::kInt8;
    return {static_cast<float>(scale), static_cast<std::int32_t>(zero_point) + (is_signed ? 128 : 0), is_signed};
}

inline ByteCoding byte_coding(const LinearCoding& coding) {
    return byte_coding(coding.type, coding.scale, coding.zero_point);
}

}  // namespace sardonyx::cpu
