#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/tensor/geometry.h"
#include "sardonyx/tensor.h"

// Reading and making the small tensors that hold parameters: axes, bounds, scales.

namespace sardonyx {

Geometry geometry_of(const Tensor& tensor);

/// The elements of any computable type, converted. The tensor's memory need not be aligned.
std::vector<int64_t> to_integers(const Tensor& tensor);
std::vector<double> to_doubles(const Tensor& tensor);

Tensor tensor_from_integers(ElementType type, ShapeArgument shape, std::span<const int64_t> elements);
Tensor tensor_from_doubles(ElementType type, ShapeArgument shape, std::span<const double> elements);

/// An int64 tensor of rank one.
Tensor integer_vector(std::span<const int64_t> elements);

/// A tensor of rank zero.
Tensor scalar_tensor(ElementType type, double element);

/// The same memory under another shape with as many elements.
Tensor reshaped(const Tensor& tensor, ShapeArgument shape);

/// The tensor itself, or a copy if its elements are not aligned for their type, as those in a file often are not.
Tensor aligned(const Tensor& tensor);

/// Whether type, shape and every bit are the same.
bool identical(const Tensor& left, const Tensor& right);

}  // namespace sardonyx
