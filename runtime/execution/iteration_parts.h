#pragma once

#include <span>

#include "runtime/execution/execution_context.h"

// What a Loop or a Scan takes from a tensor for one iteration, and makes of all of them, in the memory where it lies.

namespace sardonyx {

/// One position of an axis, without that axis.
Tensor pick_out(const Tensor& whole, size_t axis, int64_t position, const ExecutionContext& context);

/// Joins at least one tensor along a new axis. Throws if their shapes differ.
Tensor stack(std::span<const Tensor> parts, int64_t axis, const ExecutionContext& context);

}  // namespace sardonyx
