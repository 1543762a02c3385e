#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "optimizer/tally.h"
#include "optimizer/target.h"
#include "sardonyx/optimization_level.h"

namespace sardonyx {

/// Computes the outputs of a node whose inputs are all constants.
using Evaluator = std::function<std::vector<Tensor>(const Node&)>;

/// `Target::fixed_layout` of a node's own provider.
using FixedLayout = std::function<std::optional<Layout>(const Node&, size_t rank)>;

/// What becomes of the padding in a batch of texts.
enum class TokenPadding : std::uint8_t {
    kAuto,   ///< It is skipped where it cannot reach a result, if the provider wants that.
    kSkip,   ///< The same on every provider.
    kZeros,  ///< It is also skipped where a result has rows for it, which are then zeros.
};

struct OptimizerOptions {
    OptimizationLevel level = OptimizationLevel::kAll;
    std::set<std::string, std::less<>> disabled_passes;
    TokenPadding padding = TokenPadding::kAuto;
};

/// In the order in which they run.
std::vector<std::string_view> pass_names();

/// The `basic` rewrites, which suit every provider.
void simplify(Graph& graph, const OptimizerOptions& options, const Evaluator& evaluate, Tally& tally);

/// Fits the nodes that have no provider yet to one: its working types at every level, then its fusions.
void specialize(Graph& graph, const OptimizerOptions& options, const Evaluator& evaluate, const Target& target,
                Tally& tally);

/// Tags edges with layouts, once every node has a provider.
void lay_out(Graph& graph, const OptimizerOptions& options, const FixedLayout& fixed_layout);

}  // namespace sardonyx
