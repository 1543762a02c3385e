#pragma once

#include <optional>
#include <span>

#include "core/tensor/geometry.h"
#include "kernels/common/elementwise_program.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// As `run_program`, in straight code. Nothing unless the program and its operands have one of the usual forms.
std::optional<Job> run_as_epilogue(const ElementwiseProgram& program, std::span<const Geometry> inputs,
                                   const Geometry& output);

}  // namespace sardonyx::cuda
