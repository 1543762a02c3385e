#pragma once

#include <cstddef>
#include <cstdint>

#include "sardonyx/element_type.h"

namespace sardonyx {

/// The type with the given ONNX number. Throws when there is none.
ElementType element_type_from_number(std::int64_t number);

/// float16, bfloat16, float32 or float64.
bool is_float(ElementType type);

/// A signed or unsigned integer of 8 to 64 bits.
bool is_integer(ElementType type);

/// A float, an integer or bool: the types that kernels compute with.
bool is_computable(ElementType type);

/// The bytes in one element of a type that fills whole bytes.
std::size_t element_size(ElementType type);

/// The bytes that `count` elements take. Throws on overflow.
std::size_t storage_size(ElementType type, std::int64_t count);

}  // namespace sardonyx
