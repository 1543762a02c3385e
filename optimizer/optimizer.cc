#include "optimizer/optimizer.h"

#include <algorithm>
#include <array>

#include "graph/verifier.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

struct Simplification {
    std::string_view name;
    bool (*run)(Graph&, const Evaluator&, Tally&);
};

struct Specialization {
    std::string_view name;
    OptimizationLevel level;
    void (*run)(Graph&, const Target&, Tally&);
};

template <bool (*kPass)(Graph&, Tally&)>
bool without_evaluator(Graph& graph, const Evaluator& /*evaluate*/, Tally& tally) {
    return kPass(graph, tally);
}

constexpr std::array kSimplifications{
    Simplification{"dead_code", without_evaluator<remove_dead_code>},
    Simplification{"constant_folding", fold_constants},
    Simplification{"shape_chains", without_evaluator<shorten_shape_chains>},
    Simplification{"identities", without_evaluator<remove_identities>},
    Simplification{"common_subexpressions", without_evaluator<merge_common_subexpressions>},
    Simplification{"weight_scaling", without_evaluator<fold_scales_into_weights>},
};

// Epilogues come last among the fusions, because they would take the products and sums that the others look for.
constexpr std::array kSpecializations{
    Specialization{"gelu_fusion", OptimizationLevel::kExtended, fuse_gelu},
    Specialization{"activation_fusion", OptimizationLevel::kExtended, fuse_activations},
    Specialization{"normalization_fusion", OptimizationLevel::kExtended, fuse_normalizations},
    Specialization{"attention_fusion", OptimizationLevel::kExtended, fuse_attention},
    Specialization{"epilogue_fusion", OptimizationLevel::kExtended, fuse_epilogues},
    Specialization{"layout_propagation", OptimizationLevel::kAll, propagate_layouts},
};

/// One simplification uncovers work for another. Real models settle in three or four rounds.
constexpr int kMaxRounds = 10;

std::vector<Graph*> subgraphs_of(const Graph& graph) {
    std::vector<Graph*> subgraphs;
    for (const Node& node : graph.nodes()) {
        std::ranges::copy(node.attributes.graphs(), std::back_inserter(subgraphs));
    }
    return subgraphs;
}

}  // namespace

std::vector<std::string_view> pass_names() {
    std::vector<std::string_view> names;
    names.reserve(kSimplifications.size() + kSpecializations.size());
    for (const Simplification& pass : kSimplifications) {
        names.push_back(pass.name);
    }
    for (const Specialization& pass : kSpecializations) {
        names.push_back(pass.name);
    }
    return names;
}

void simplify(Graph& graph, const OptimizerOptions& options, const Evaluator& evaluate, Tally& tally) {
    bool changed = options.level >= OptimizationLevel::kBasic;
    for (int round = 0; changed && round < kMaxRounds; ++round) {
        changed = false;
        for (const Simplification& pass : kSimplifications) {
            if (!options.disabled_passes.contains(pass.name)) {
                changed |= pass.run(graph, evaluate, tally);
            }
        }
    }
    for (Graph* subgraph : subgraphs_of(graph)) {
        simplify(*subgraph, options, evaluate, tally);
    }
    verify(graph);
}

void specialize(Graph& graph, const OptimizerOptions& options, const Evaluator& evaluate, const Target& target,
                Tally& tally) {
    if (convert_to_working_types(graph, target)) {
        simplify(graph, options, evaluate, tally);
    }
    for (const Specialization& pass : kSpecializations) {
        if (options.level >= pass.level && !options.disabled_passes.contains(pass.name)) {
            pass.run(graph, target, tally);
        }
    }
    for (Graph* subgraph : subgraphs_of(graph)) {
        specialize(*subgraph, options, evaluate, target, tally);
    }
    verify(graph);
}

}  // namespace sardonyx
