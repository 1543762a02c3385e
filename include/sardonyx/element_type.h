#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "sardonyx/export.h"

namespace sardonyx {

/// The numbers are those of ONNX's `TensorProto.DataType`.
enum class ElementType : std::uint8_t {
    kUndefined = 0,
    kFloat32 = 1,
    kUInt8 = 2,
    kInt8 = 3,
    kUInt16 = 4,
    kInt16 = 5,
    kInt32 = 6,
    kInt64 = 7,
    kString = 8,
    kBool = 9,
    kFloat16 = 10,
    kFloat64 = 11,
    kUInt32 = 12,
    kUInt64 = 13,
    kComplex64 = 14,
    kComplex128 = 15,
    kBFloat16 = 16,
    kFloat8E4M3FN = 17,
    kFloat8E4M3FNUZ = 18,
    kFloat8E5M2 = 19,
    kFloat8E5M2FNUZ = 20,
    kUInt4 = 21,
    kInt4 = 22,
    kFloat4E2M1 = 23,
    kFloat8E8M0 = 24,
    kUInt2 = 25,
    kInt2 = 26,
    kFloat6E2M3 = 27,
    kFloat6E3M2 = 28,
};

/// Every number from 1 to this one's is a type. A later release may add more.
inline constexpr ElementType kLastElementType = ElementType::kFloat6E3M2;

/// The name in ONNX type strings, such as `float`, `double` or `int64`.
SARDONYX_API std::string_view type_name(ElementType type);

/// The width of one element, or 0 for strings. Narrow elements are packed, from the lowest bit of each byte on.
SARDONYX_API std::size_t bit_width(ElementType type);

/// The element type that stands for the C++ type `T`.
template <typename T>
inline constexpr ElementType kElementTypeOf = ElementType::kUndefined;
template <>
inline constexpr ElementType kElementTypeOf<float> = ElementType::kFloat32;
template <>
inline constexpr ElementType kElementTypeOf<double> = ElementType::kFloat64;
template <>
inline constexpr ElementType kElementTypeOf<bool> = ElementType::kBool;
template <>
inline constexpr ElementType kElementTypeOf<std::int8_t> = ElementType::kInt8;
template <>
inline constexpr ElementType kElementTypeOf<std::int16_t> = ElementType::kInt16;
template <>
inline constexpr ElementType kElementTypeOf<std::int32_t> = ElementType::kInt32;
template <>
inline constexpr ElementType kElementTypeOf<std::int64_t> = ElementType::kInt64;
template <>
inline constexpr ElementType kElementTypeOf<std::uint8_t> = ElementType::kUInt8;
template <>
inline constexpr ElementType kElementTypeOf<std::uint16_t> = ElementType::kUInt16;
template <>
inline constexpr ElementType kElementTypeOf<std::uint32_t> = ElementType::kUInt32;
template <>
inline constexpr ElementType kElementTypeOf<std::uint64_t> = ElementType::kUInt64;
template <>
inline constexpr ElementType kElementTypeOf<std::string> = ElementType::kString;

}  // namespace sardonyx
