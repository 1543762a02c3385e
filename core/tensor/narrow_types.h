#pragma once

#include "sardonyx/element_type.h"

// The number types that only store values. They are converted before anything is computed with them.

namespace sardonyx {

/// An integer of 4 or 2 bits.
constexpr bool is_narrow_integer(ElementType type) {
    return type == ElementType::kInt4 || type == ElementType::kUInt4 || type == ElementType::kInt2 ||
           type == ElementType::kUInt2;
}

/// A float of 8, 6 or 4 bits.
constexpr bool is_narrow_float(ElementType type) {
    return (type >= ElementType::kFloat8E4M3FN && type <= ElementType::kFloat8E5M2FNUZ) ||
           type == ElementType::kFloat4E2M1 || type == ElementType::kFloat8E8M0 || type == ElementType::kFloat6E2M3 ||
           type == ElementType::kFloat6E3M2;
}

constexpr bool is_narrow_number(ElementType type) {
    return is_narrow_integer(type) || is_narrow_float(type);
}

/// The unsigned type of 2, 4 or 8 bits.
constexpr ElementType unsigned_code_type(std::int64_t bits) {
    if (bits == 2) {
        return ElementType::kUInt2;
    }
    return bits == 4 ? ElementType::kUInt4 : ElementType::kUInt8;
}

}  // namespace sardonyx
