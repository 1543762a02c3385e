#pragma once

#include <span>

#include "runtime/execution/program.h"

// Turning a program's results into outputs that the caller has alone.

namespace sardonyx {

/// `destinations[index]`, without its tensor unless a run could compute straight into that: it is aligned, and shares
/// no memory with another destination or with more than one input.
Destination usable_destination(std::span<const Destination> destinations, size_t index, std::span<const Value> inputs);

/// Copies a result that is also an input, a constant or another result.
void make_exclusive(Value& result, const ProviderSet& providers);

/// Writes a result into the caller's tensor, unless it was computed there. Throws if it does not fit.
void fill_bound_tensor(Value& result, Tensor bound, const ProviderSet& providers);

}  // namespace sardonyx
