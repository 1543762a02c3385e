#pragma once

#include <array>
#include <span>

#include "sardonyx/tensor.h"

namespace sardonyx::cpu {

/// What keeps the queries of one attention from its keys. Any part may be null.
struct KeyMasking {
    std::array<const Tensor*, 3> terms;  ///< Of bool or float32. They broadcast to [batch, heads, queries, keys].
    const Tensor* bounds;                ///< Each entry's end, and perhaps then each one's start.
};

/// The tokens that a model's results read.
struct PooledTokens {
    std::span<const std::int64_t> positions;
    const Tensor* weights;  ///< Null, or of bool, and broadcasts to [batch, sequence, any].
};

struct LiveRows {
    Tensor rows;
    Tensor slots;
    Tensor is_token;
};

/// A token is live if it is pooled, or if some query may see it. A query that is masked all over weighs the padding
/// too, so a text is live as a whole unless each of its live tokens sees itself. So is every text if a shape is odd.
LiveRows find_live_rows(std::int64_t batch, std::int64_t sequence, std::span<const KeyMasking> maskings,
                        const PooledTokens& pooled);

}  // namespace sardonyx::cpu
