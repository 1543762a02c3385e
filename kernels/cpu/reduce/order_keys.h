#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "sardonyx/element_type.h"

// Numbers of every type as integers in the same order, for the kernels that sort.

namespace sardonyx::cpu {

using std::uint64_t;

inline constexpr uint64_t kSignBit = uint64_t{1} << 63;
inline constexpr uint64_t kAllBits = ~uint64_t{0};

/// Keys compare as the values do. NaN equals NaN and is above every number.
template <typename T>
uint64_t order_key(T value) {
    if constexpr (std::is_floating_point_v<T>) {
        const auto bits = std::bit_cast<uint64_t>(value + 0.0);  // The sum turns -0 into 0.
        const uint64_t flipped = (0 - (bits >> 63)) | kSignBit;
        return std::isnan(value) ? kAllBits : bits ^ flipped;
    } else {
        return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kSignBit : 0);
    }
}

/// Undoes `order_key` for a float.
inline double number_of_key(uint64_t key) {
    return std::bit_cast<double>((key & kSignBit) != 0 ? key ^ kSignBit : ~key);
}

/// Calls `visit` with a pointer to elements of one of the arithmetic types. It may be null, to give only the type.
template <typename Visitor>
void visit_row(ElementType type, const void* row, const Visitor& visit) {
    switch (type) {
        case ElementType::kFloat32:
            return visit(static_cast<const float*>(row));
        case ElementType::kFloat64:
            return visit(static_cast<const double*>(row));
        case ElementType::kUInt64:
            return visit(static_cast<const uint64_t*>(row));
        default:
            return visit(static_cast<const int64_t*>(row));
    }
}

}  // namespace sardonyx::cpu
