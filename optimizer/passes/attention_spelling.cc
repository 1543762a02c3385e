// Spells out the attention operators for a provider that has no Attention, so that it can take their products.

#include "graph/onnx/lowering/attention_description.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {

bool spell_out_refused_attention(Graph& graph, const Target& target) {
    if (target.wants_fused(kAttention, ElementType::kFloat32)) {
        return false;
    }
    bool changed = false;
    for (Node* node : graph.snapshot()) {
        // One that an earlier provider has had fused from plain operators is meant for `cpu`.
        if (node->is(kAttention) && !node->is_erased() && !node->provider &&
            node->parameters.as<AttentionParameters>().hides() &&
            !node->parameters.as<AttentionParameters>().window_follows_mask) {
            Builder builder(graph, *node);
            replace_node(graph, *node, {spell_out_attention(describe_attention(*node), builder).result});
            changed = true;
        }
    }
    return changed;
}

}  // namespace sardonyx
