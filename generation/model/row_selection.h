#pragma once

#include "generation/model/trial_step.h"

namespace sardonyx::generation {

/// Where to drop the tokens that need no logits. All that the logits take from the inputs passes through the edge,
/// which is [batch, tokens, width]. So what follows has no cache, and treats each token by itself.
struct RowSelection {
    const Edge* edge;
    int64_t width;
    int64_t vocabulary;

    /// Whether what follows keeps only the last token, so that each row has to be an entry of the batch.
    bool keeps_last_token;
};

/// The earliest such place, which is mostly before the last layer's MLP. Throws if there is none.
RowSelection find_row_selection(const Graph& graph, const Edge& logits, const TrialStep& prompt);

}  // namespace sardonyx::generation
