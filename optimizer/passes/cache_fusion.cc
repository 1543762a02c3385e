// Moves the two Concat nodes that grow a decoder's cache into the attention that reads it.
//
//     past, fresh -> Concat -> present (an output of the graph)
//                                 '-> Attention        =>        past, fresh -> Attention -> present

#include "graph/ops/axes.h"
#include "optimizer/passes/attention_rules.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

using enum attention_input::Index;

Verdict grows_along_tokens(const Match& match) {
    for (const std::string_view present : {"keys", "values"}) {
        const Node& concat = match.node(present);
        const int64_t axis = concat.parameters.as<AlongAxis>().axis;
        if (concat.input(0)->facts.rank() != 4 || concat.input(1)->facts.rank() != 4 || (axis != 2 && axis != -2)) {
            return refusal("it does not join the tokens of [batch, heads, tokens, size]");
        }
        if (concat.output()->uses().size() != 1) {
            return refusal("it reads the joined tokens twice");
        }
    }
    return true;
}

Replacement attention_with_past(const Match& match, Builder& builder) {
    AttentionCall call = AttentionCall::of(match.root());
    call.inputs[kPastKeys] = match["past keys"];
    call.inputs[kPastValues] = match["past values"];
    call.inputs[kKeys] = match["fresh keys"];
    call.inputs[kValues] = match["fresh values"];
    Edge*& first_positions = call.inputs[kFirstPositions];
    if (first_positions == nullptr && call.parameters.window.is_bounded()) {
        first_positions = builder.integers({0});
    } else if (first_positions != nullptr &&
               first_positions->facts.symbolic_elements() == Dims{match["past keys"]->facts.dim(2)}) {
        first_positions = nullptr;  // That is the default now, and one size less for a plan to follow.
    }
    return builder.add_node(kAttention, call.inputs, call.parameters, 3);
}

Rule growing_cache() {
    const Pattern keys = op("Concat", {any("past keys"), any("fresh keys")}).as("keys");
    const Pattern values = op("Concat", {any("past values"), any("fresh values")}).as("values");
    return {.pattern = op_reading(kAttention, {{kKeys, keys}, {kValues, values}}),
            .condition = grows_along_tokens,
            .replace = attention_with_past,
            .provides = {"keys", "values"}};
}

}  // namespace

void fuse_caches(Graph& graph, const Target& target, Tally& tally) {
    if (target.wants_growing_caches()) {
        rewrite(graph, {{"growing_cache", growing_cache()}}, tally);
    }
}

}  // namespace sardonyx
