#include "optimizer/optimizer.h"

#include <algorithm>
#include <array>

#include "graph/verifier.h"
#include "optimizer/batch_slicing.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

struct Simplification {
    std::string_view name;
    bool (*run)(Graph&, Folding&, Tally&);
};

struct Specialization {
    std::string_view name;
    void (*run)(Graph&, const Target&, Tally&) = nullptr;
    void (*run_with_options)(Graph&, const OptimizerOptions&, const Target&, Tally&) = nullptr;
};

void remove_wanted_padding(Graph& graph, const OptimizerOptions& options, const Target& target, Tally& tally) {
    if (options.padding != TokenPadding::kAuto || target.wants_packed_tokens()) {
        remove_padding(graph, options.padding == TokenPadding::kZeros, tally);
    }
}

template <bool (*kPass)(Graph&, Tally&)>
bool without_folding(Graph& graph, Folding& /*folding*/, Tally& tally) {
    return kPass(graph, tally);
}

constexpr std::array kSimplifications{
    Simplification{"dead_code", without_folding<remove_dead_code>},
    Simplification{"constant_folding", fold_constants},
    Simplification{"equal_sizes", without_folding<unify_equal_sizes>},
    Simplification{"shape_chains", without_folding<shorten_shape_chains>},
    Simplification{"identities", without_folding<remove_identities>},
    Simplification{"common_subexpressions", without_folding<merge_common_subexpressions>},
    Simplification{"padding_folding", without_folding<fold_padding_into_convolutions>},
    Simplification{"weight_scaling", without_folding<fold_scales_into_weights>},
};

constexpr std::string_view kWideningPass = "float16_widening";
constexpr std::string_view kGeluPass = "gelu_fusion";
constexpr std::string_view kEpiloguePass = "epilogue_fusion";
constexpr std::string_view kChainPass = "chain_fusion";
constexpr std::string_view kResidualPass = "residual_fusion";
constexpr std::string_view kLayoutPass = "layout_propagation";

// Epilogues come late among the fusions, because they would take the products and sums that the others look for.
constexpr std::array kSpecializations{
    Specialization{"integer_product_fusion", fuse_integer_products},
    Specialization{"quantized_weight_fusion", fuse_quantized_weights},
    Specialization{kGeluPass, fuse_gelu},
    Specialization{"activation_fusion", fuse_activations},
    Specialization{"normalization_fusion", fuse_normalizations},
    Specialization{"rotary_fusion", fuse_rotary_embedding},
    Specialization{"attention_fusion", fuse_attention},
    Specialization{"cache_fusion", fuse_caches},
    Specialization{"row_selection", move_selections_up},
    Specialization{.name = "padding_removal", .run_with_options = remove_wanted_padding},
    Specialization{kEpiloguePass, fuse_biases},
    Specialization{"product_narrowing", narrow_products},
    Specialization{"sibling_fusion", fuse_siblings},
    Specialization{"rotary_merging", merge_rotations},
    Specialization{"transpose_sinking", sink_transposes},
    Specialization{kEpiloguePass, fuse_epilogues},
    Specialization{"channel_routing", route_channels},
    Specialization{"depthwise_fusion", fuse_depthwise_blocks},
    Specialization{"prologue_fusion", fuse_prologues},
    Specialization{"requantization_fusion", fuse_requantizations},
    Specialization{"half_weight_fusion", fuse_half_weights},
};

/// One simplification uncovers work for another. Real models settle in three or four rounds.
constexpr int kMaxRounds = 10;

std::vector<Graph*> subgraphs_of(const Graph& graph) {
    std::vector<Graph*> subgraphs;
    for (const Node& node : graph.nodes()) {
        std::ranges::copy(node.subgraphs(), std::back_inserter(subgraphs));
    }
    return subgraphs;
}

bool has_compressed_weights(const Node& node) {
    return node.is("DequantizeLinear") || node.is("DequantizePacked") ||
           product_form(node).weights == WeightFormat::kInt8 || widens_weights(node);
}

bool is_enabled(std::string_view pass, OptimizationLevel level, const OptimizerOptions& options) {
    return options.level >= level && !options.disabled_passes.contains(pass);
}

void simplify_own_nodes(Graph& graph, const OptimizerOptions& options, Folding& folding, Tally& tally) {
    bool changed = options.level >= OptimizationLevel::kBasic;
    for (int round = 0; changed && round < kMaxRounds; ++round) {
        changed = false;
        for (const Simplification& pass : kSimplifications) {
            if (!options.disabled_passes.contains(pass.name)) {
                changed |= pass.run(graph, folding, tally);
            }
        }
    }
}

void fit_types(Graph& graph, const OptimizerOptions& options, Folding& folding, const Target& target, Tally& tally) {
    const std::vector<Edge*> converted = convert_to_working_types(graph, target);
    if (converted.empty()) {
        return;
    }
    if (is_enabled(kWideningPass, OptimizationLevel::kExtended, options)) {
        // Once widened, the constants of a GELU would no longer show that they were rounded to 16 bits.
        if (is_enabled(kGeluPass, OptimizationLevel::kExtended, options)) {
            fuse_gelu(graph, target, tally);
        }
        widen_float16(graph, target, converted);
    }
    simplify_own_nodes(graph, options, folding, tally);
}

void simplify_with_subgraphs(Graph& graph, const OptimizerOptions& options, Folding& folding, Tally& tally) {
    simplify_own_nodes(graph, options, folding, tally);
    for (Graph* subgraph : subgraphs_of(graph)) {
        simplify_with_subgraphs(*subgraph, options, folding, tally);
    }
    verify(graph);
}

void specialize_with_subgraphs(Graph& graph, const OptimizerOptions& options, Folding& folding, const Target& target,
                               Tally& tally) {
    if (spell_out_refused_attention(graph, target)) {
        simplify_own_nodes(graph, options, folding, tally);
    }
    fit_types(graph, options, folding, target, tally);
    const bool is_compressed = std::ranges::any_of(graph.nodes(), has_compressed_weights);
    for (const Specialization& pass : kSpecializations) {
        if (is_enabled(pass.name, OptimizationLevel::kExtended, options)) {
            pass.run != nullptr ? pass.run(graph, target, tally) : pass.run_with_options(graph, options, target, tally);
        }
    }
    // The weights that no fusion has taken, and the scales and tables that the fusions have made.
    if (is_compressed && is_enabled("constant_folding", OptimizationLevel::kBasic, options)) {
        fold_constants_and_weights(graph, folding, tally);
    }
    // Chains come late, so as not to hide the nodes that can be folded.
    if (is_enabled(kChainPass, OptimizationLevel::kExtended, options)) {
        fuse_chains(graph, target, tally);
    }
    if (is_enabled(kResidualPass, OptimizationLevel::kExtended, options)) {
        fuse_residuals(graph, target, tally);
    }
    for (Graph* subgraph : subgraphs_of(graph)) {
        // A subgraph's outputs are no results, so their padding may not become zeros.
        OptimizerOptions inner = options;
        inner.padding = std::min(options.padding, TokenPadding::kSkip);
        specialize_with_subgraphs(*subgraph, inner, folding, target, tally);
    }
    verify(graph);
}

}  // namespace

std::vector<std::string_view> pass_names() {
    std::vector<std::string_view> names;
    names.reserve(kSimplifications.size() + kSpecializations.size() + 5);
    for (const Simplification& pass : kSimplifications) {
        names.push_back(pass.name);
    }
    names.push_back(kWideningPass);
    for (const Specialization& pass : kSpecializations) {
        std::erase(names, pass.name);  // A pass in two parts is listed where it ends.
        names.push_back(pass.name);
    }
    names.push_back(kChainPass);
    names.push_back(kResidualPass);
    names.push_back(kLayoutPass);
    names.push_back(kBatchSlicingPass);
    return names;
}

void simplify(Graph& graph, const OptimizerOptions& options, const Evaluator& evaluate, Tally& tally) {
    Folding folding{evaluate, FoldingBudget(graph)};
    simplify_with_subgraphs(graph, options, folding, tally);
}

void specialize(Graph& graph, const OptimizerOptions& options, const Evaluator& evaluate, const Target& target,
                Tally& tally) {
    Folding folding{evaluate, FoldingBudget(graph)};
    specialize_with_subgraphs(graph, options, folding, target, tally);
}

void lay_out(Graph& graph, const OptimizerOptions& options, const FixedLayout& fixed_layout) {
    if (!is_enabled(kLayoutPass, OptimizationLevel::kAll, options)) {
        return;
    }
    propagate_layouts(graph, fixed_layout);
    for (Graph* subgraph : subgraphs_of(graph)) {
        lay_out(*subgraph, options, fixed_layout);
    }
}

}  // namespace sardonyx
