#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "optimizer/tally.h"
#include "optimizer/target.h"
#include "sardonyx/session_options.h"

namespace sardonyx {

/// Computes the outputs of a node whose inputs are all constants.
using Evaluator = std::function<std::vector<Tensor>(const Node&)>;

struct OptimizerOptions {
    OptimizationLevel level = OptimizationLevel::kAll;
    std::set<std::string, std::less<>> disabled_passes;
};

/// In the order in which they run.
std::vector<std::string_view> pass_names();

/// The `basic` rewrites, which suit every provider.
void simplify(Graph& graph, const OptimizerOptions& options, const Evaluator& evaluate, Tally& tally);

/// Fits a graph to one provider: its working types at every level, then its fusions and layouts.
void specialize(Graph& graph, const OptimizerOptions& options, const Evaluator& evaluate, const Target& target,
                Tally& tally);

}  // namespace sardonyx
