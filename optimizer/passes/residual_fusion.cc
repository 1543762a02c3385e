// Lets a layer or RMS normalisation compute the sum before it, where no product has taken that in. If the sum has other
// readers, it becomes the second output.
//
//     s = x + r,  y = LayerNormalization(s)    ->    y, s = AddNormalization(x, r)

#include "graph/ops/math/elementwise.h"
#include "graph/ops/nn/normalizations.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

/// The Add that a normalisation can take in, or null.
Node* sum_before(const Node& norm, const Target& target) {
    if (norm.provider || !(norm.is("LayerNormalization") || norm.is("RMSNormalization")) ||
        !target.wants_fused(kAddNormalization, norm.output()->facts.type)) {
        return nullptr;
    }
    // The new node stands where the Add did, so it can need nothing that is computed later.
    const auto is_fixed = [](const Edge* edge) { return edge == nullptr || edge->is_constant(); };
    Node* const sum = norm.input(0)->producer();
    const bool fits = sum != nullptr && binary_kind(*sum) == BinaryKind::kAdd && !sum->provider &&
                      sum->input(0)->facts.rank() > 0 && sum->input(1)->facts.rank() > 0 && is_fixed(norm.input(1)) &&
                      is_fixed(norm.input(2));
    return fits ? sum : nullptr;
}

}  // namespace

void fuse_residuals(Graph& graph, const Target& target, Tally& tally) {
    for (Node* norm : graph.snapshot()) {
        Node* const sum = norm->is_erased() ? nullptr : sum_before(*norm, target);
        if (sum == nullptr) {
            continue;
        }
        const bool keeps_sum = sum->output()->uses().size() > 1 || sum->output()->is_graph_output();
        const auto& parameters = norm->parameters.as<NormalizationParameters>();
        const Node& fused =
            Builder(graph, *sum)
                .add_node(kAddNormalization, {sum->input(0), norm->input(1), norm->input(2), sum->input(1)},
                          AddNormalizationParameters{parameters, norm->is("LayerNormalization")}, keeps_sum ? 2 : 1);
        replace_node(graph, *norm, {fused.outputs()[0]});
        if (keeps_sum) {
            replace_node(graph, *sum, {fused.outputs()[1]});
        }
        ++tally["norm_residual"];
    }
}

}  // namespace sardonyx
