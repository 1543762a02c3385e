#pragma once

#include <optional>
#include <span>

#include "core/tensor/geometry.h"
#include "kernels/common/elementwise_program.h"
#include "kernels/cuda/elementwise/scalar_function.h"
#include "kernels/cuda/job.h"

// Functions of single elements. Inputs have any strides and broadcast to the output, which may take the place of one.

namespace sardonyx::cuda {

/// float32, float16 or bfloat16: the types that every kernel takes, and computes with in float32.
constexpr bool is_device_float(ElementType type) {
    return type == ElementType::kFloat32 || type == ElementType::kFloat16 || type == ElementType::kBFloat16;
}

/// Whether a kernel with an epilogue can apply the function, with `activate`.
bool is_activation(UnaryKind kind);

inline constexpr size_t kMaxProgramSteps = 8;
inline constexpr size_t kMaxProgramInputs = 5;

/// Whether the program is within those limits, and does not quantise.
bool can_interpret(const ElementwiseProgram& program);

/// Takes input 0 through the steps in one pass. The inputs that are read have the output's type, a device float.
Job run_program(const ElementwiseProgram& program, std::span<const Geometry> inputs, const Geometry& output);

/// Nothing unless one side is float32, and the other a float of 16 bits.
std::optional<Job> cast_floats(const Geometry& input, const Geometry& output);

/// For any computable types, but uint64 only with functions of bits.
Job map_elements(const ScalarFunction& function, std::span<const Geometry> inputs, const Geometry& output);

/// Writes start, start + delta and so on. Those are inputs 0 and 2.
Job fill_range(const Geometry& output);

}  // namespace sardonyx::cuda
