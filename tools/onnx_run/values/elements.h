#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "sardonyx/value.h"

// Reading and writing the elements of a tensor of any type.

namespace onnx_run {

/// One element, widened without loss.
using Element = std::variant<bool, std::int64_t, std::uint64_t, double, std::string_view>;

bool is_float(sardonyx::ElementType type);

/// `index` counts in row-major order. Throws for complex numbers.
Element element_at(const sardonyx::Tensor& tensor, std::size_t index);

// These two are for types that are at most 64 bits wide. The element that is set must still be zero.
std::uint64_t bits_at(const sardonyx::Tensor& tensor, std::size_t index);
void set_bits(sardonyx::Tensor& tensor, std::size_t index, std::uint64_t bits);

/// Sets an element that is still zero, to the nearest float or the very integer. False if the type has none.
[[nodiscard]] bool set_number(sardonyx::Tensor& tensor, std::size_t index, long double number);

/// NaN for a string.
double to_double(const Element& element);

std::string to_string(const Element& element);

/// Written as `float [1, 3, 224, 224]`, `sequence of 2`, `map of 3 from string to float` or `none`.
std::string type_and_shape(const sardonyx::Value& value);

}  // namespace onnx_run
