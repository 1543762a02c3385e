#pragma once

#include <algorithm>
#include <vector>

#include "graph/ops/nn/attention.h"
#include "optimizer/rewrite.h"

// What the rules that change an Attention share.

namespace sardonyx {

/// The inputs and parameters of an Attention without a past, to be changed and added again.
struct AttentionCall {
    std::vector<Edge*> inputs = std::vector<Edge*>(attention_input::kPastValues + 1);
    AttentionParameters parameters;

    static AttentionCall of(const Node& node) {
        AttentionCall call{.parameters = node.parameters.as<AttentionParameters>()};
        std::ranges::copy(node.inputs(), call.inputs.begin());
        return call;
    }

    Edge* add(Builder& builder) const { return builder.add(kAttention, inputs, parameters); }
};

/// Those that turn a bias into a mask, and a mask into a window.
std::vector<NamedRule> attention_mask_rules();

}  // namespace sardonyx
