#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/fail.h"
#include "sardonyx/element_type.h"

// This header brings in Eigen for its 16-bit floats, so include it from source files only.

namespace sardonyx {

/// Calls `visit(std::type_identity<T>)` with the C++ type of a computable element type.
template <typename Visitor>
decltype(auto) visit_type(ElementType type, Visitor&& visit) {
    switch (type) {
        case ElementType::kFloat32:
            return visit(std::type_identity<float>());
        case ElementType::kFloat64:
            return visit(std::type_identity<double>());
        case ElementType::kFloat16:
            return visit(std::type_identity<Eigen::half>());
        case ElementType::kBFloat16:
            return visit(std::type_identity<Eigen::bfloat16>());
        case ElementType::kBool:
            return visit(std::type_identity<bool>());
        case ElementType::kInt8:
            return visit(std::type_identity<std::int8_t>());
        case ElementType::kInt16:
            return visit(std::type_identity<std::int16_t>());
        case ElementType::kInt32:
            return visit(std::type_identity<std::int32_t>());
        case ElementType::kInt64:
            return visit(std::type_identity<std::int64_t>());
        case ElementType::kUInt8:
            return visit(std::type_identity<std::uint8_t>());
        case ElementType::kUInt16:
            return visit(std::type_identity<std::uint16_t>());
        case ElementType::kUInt32:
            return visit(std::type_identity<std::uint32_t>());
        case ElementType::kUInt64:
            return visit(std::type_identity<std::uint64_t>());
        default:
            fail(ErrorCode::kNotImplemented, "elements of type {} cannot be computed with", type_name(type));
    }
}

}  // namespace sardonyx
