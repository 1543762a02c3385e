#pragma once

#include <span>

#include "core/tensor/geometry.h"
#include "kernels/cuda/elementwise/scalar_function.h"
#include "kernels/cuda/job.h"

// Functions of single elements. Inputs have any strides and broadcast to the output, which may take the place of one.

namespace sardonyx::cuda {

/// float32, float16 or bfloat16: the types that every kernel takes, and computes with in float32.
constexpr bool is_device_float(ElementType type) {
    return type == ElementType::kFloat32 || type == ElementType::kFloat16 || type == ElementType::kBFloat16;
}

/// Whether `sum_and_activate` can apply the function.
bool is_activation(UnaryKind kind);

/// For any computable types but uint64.
Job map_elements(const ScalarFunction& function, std::span<const Geometry> inputs, const Geometry& output);

/// activation(first + second + third), for floats. A term with no type is left out, but the first must be there.
Job sum_and_activate(std::span<const Geometry> terms, const UnaryFunction& activation, const Geometry& output);

/// Writes start, start + delta and so on. Those are inputs 0 and 2.
Job fill_range(const Geometry& output);

}  // namespace sardonyx::cuda
