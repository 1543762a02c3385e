#pragma once

#include <vector>

#include "runtime/placement/provider_set.h"

namespace sardonyx {

/// Gives every node of a simplified graph to a provider, fused and laid out as that one wants, and reports the result.
std::vector<NodePlacement> place(Graph& graph, const ProviderSet& providers, const OptimizerOptions& options,
                                 const Evaluator& evaluate, Tally& tally);

/// Throws if any node fell back to `cpu` from another provider.
void require_no_fallback(const std::vector<NodePlacement>& report);

}  // namespace sardonyx
