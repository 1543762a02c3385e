#pragma once

#include <optional>
#include <string_view>

#include "graph/builder.h"
#include "graph/onnx/format/attributes.h"

// The operators of ai.onnx.ml keep their weights and tables in attributes, often under one name for each type.

namespace sardonyx::ml {

/// The first of the named lists or tensors that has elements, as a vector.
std::optional<Tensor> find_list(const Attributes& attributes, std::initializer_list<std::string_view> names);

/// The same, but throws if there is none.
Tensor required_list(const Attributes& attributes, std::initializer_list<std::string_view> names);

/// The same as numbers, and empty if there is none.
std::vector<double> numbers_in(const Attributes& attributes, std::initializer_list<std::string_view> names);

/// Empty if the attribute is absent.
std::vector<int64_t> integers_in(const Attributes& attributes, std::string_view name);

Tensor string_vector(std::span<const std::string> elements);

/// A constant of the given type with the numbers in row-major order.
Edge* constant_of(std::span<const double> numbers, ElementType type, ShapeArgument shape, Builder& builder);

}  // namespace sardonyx::ml
