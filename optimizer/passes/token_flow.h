#pragma once

#include <array>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "graph/ops/nn/live_rows.h"

namespace sardonyx {

/// How the tokens of a padded batch pass through an encoder, if the padding cannot reach a result.
///
/// From the embeddings on, each node must compute a token's row from that token's alone, or be an attention whose mask
/// keeps the padding from the others, or pool: pick a constant position, or weigh the tokens and add them up.
struct TokenFlow {
    /// An attention's mask, biases and key bounds, before any Expand. Each may be null.
    using Masking = std::array<Edge*, kInputsPerMasking>;

    Edge* embeddings = nullptr;  ///< [batch, sequence, width]
    std::vector<Masking> maskings;
    Integers pooled_positions;
    Edge* pooling_weights = nullptr;

    /// For each edge that has a row for each token, the axis of the tokens. That of the batch is the first.
    std::vector<std::optional<size_t>> token_axes;

    /// For each edge, whether it is computed from those, or from their shapes. The embeddings do not count.
    std::vector<bool> is_downstream;

    /// With `zeroes_padding`, a result may have a row for each token too.
    static std::optional<TokenFlow> find(const Graph& graph, bool zeroes_padding);

    [[nodiscard]] std::optional<size_t> token_axis(const Edge* edge) const {
        return edge != nullptr ? token_axes[edge->id()] : std::nullopt;
    }
};

}  // namespace sardonyx
