// Lets a float32 product read float16 weights as they are, in half the memory.

#include <algorithm>

#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/product_edits.h"

namespace sardonyx {
namespace {

/// Smaller weights are widened at load, which costs little and admits the fusions that need a constant.
constexpr size_t kLeastHalfWeights = 32768;

bool is_scaled_by_constant(const Edge& result) {
    return std::ranges::any_of(result.uses(), [](const Use& use) {
        return use.node->is("Mul") && use.node->input(1 - use.input)->is_constant();
    });
}

/// Not those of a depthwise convolution, nor those that will absorb a batch normalisation.
bool is_use_as_weights(const Use& use) {
    const Node& reader = *use.node;
    if (reader.is("Conv")) {
        return use.input == kWeightsInput && reader.input(kWeightsInput)->facts.dim(1) != 1 &&
               (!reader.is_standard() || !is_scaled_by_constant(*reader.output()));
    }
    return use.input == kWeightsInput && reader.is("MatMul");
}

Rule half_weights(std::string_view name, const Target& target) {
    const auto applies = [&target](const Match& match) {
        const Node* cast = match.root().input(kWeightsInput)->producer();
        return cast != nullptr && widens_weights(*cast) && target.wants_weights(WeightFormat::kFloat16);
    };
    const auto replace = [](const Match& match, Builder& builder) {
        const Node& product = match.root();
        Edge* halves = product.input(kWeightsInput)->producer()->input(0);
        return add_with_weights(product, WeightFormat::kFloat16, inputs_with(product, kWeightsInput, halves), builder);
    };
    return fusion(target, name, {any_variant_of(name), applies, replace});
}

}  // namespace

bool widens_weights(const Node& node) {
    if (!node.is("Cast") || node.output()->facts.type != ElementType::kFloat32) {
        return false;
    }
    const Edge& weights = *node.input(0);
    return weights.is_constant() && weights.facts.type == ElementType::kFloat16 &&
           weights.constant().element_count() >= kLeastHalfWeights && !node.output()->is_graph_output() &&
           std::ranges::all_of(node.output()->uses(), is_use_as_weights);
}

void fuse_half_weights(Graph& graph, const Target& target, Tally& tally) {
    const std::vector<NamedRule> rules{
        {"half_weight_matmul", half_weights("MatMul", target)},
        {"half_weight_conv", half_weights("Conv", target)},
    };
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
