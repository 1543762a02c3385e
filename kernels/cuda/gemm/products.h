#pragma once

#include "kernels/cuda/libraries/blas.h"

// Matrix products of floats, whose operands start at a multiple of `kOperandAlignment`.

namespace sardonyx::cuda {

/// By NumPy's rule, from any strides into a row-major output. An operand that cuBLASLt cannot read is copied first.
/// `pieces` are those of a float32 matrix on the right, if it has been split at load.
Job multiply(Blas& blas, const Geometry& left, const Geometry& right, const Epilogue& epilogue, const Geometry& output,
             const std::byte* pieces = nullptr);

/// Whether a float32 product is too small or too narrow to repay the passes that make pieces for cuBLASLt, and yet
/// gains by splitting in registers, as convolutions do.
bool suits_registers(const SplitPolicy& policy, int64_t rows, int64_t depth, int64_t columns, bool has_pieces);

/// As `multiply`, in one launch with the epilogue. Nothing unless it suits, and the right operand is one matrix whose
/// columns are dense.
std::optional<Job> multiply_in_registers(const DeviceTraits& device, const SplitPolicy& policy, const Geometry& left,
                                         const Geometry& right, const Epilogue& epilogue, const Geometry& output,
                                         bool has_pieces);

}  // namespace sardonyx::cuda
