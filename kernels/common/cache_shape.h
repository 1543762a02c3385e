#pragma once

#include <array>

#include "core/tensor/element_traits.h"
#include "core/tensor/geometry.h"

namespace sardonyx {

/// A KV cache that takes in fresh tokens. All three tensors are [batch, heads, tokens, size], with contiguous rows.
struct CacheShape {
    /// Of the batch, the heads and the tokens.
    using TokenStrides = std::array<int64_t, 3>;

    int64_t element_size;
    int64_t entries;
    int64_t heads;
    int64_t size;
    int64_t past_capacity;
    int64_t fresh_tokens;
    int64_t capacity;
    TokenStrides past;
    TokenStrides fresh;
    TokenStrides present;

    /// A past that is omitted has no axes.
    static CacheShape of(const Geometry& past, const Geometry& fresh, const Geometry& present) {
        const auto strides = [](const Geometry& tensor) {
            return tensor.rank() > 0 ? TokenStrides{tensor.strides[0], tensor.strides[1], tensor.strides[2]}
                                     : TokenStrides{};
        };
        return {.element_size = static_cast<int64_t>(sardonyx::element_size(fresh.type)),
                .entries = present.shape[0],
                .heads = present.shape[1],
                .size = present.shape[3],
                .past_capacity = past.rank() > 0 ? past.shape[2] : 0,
                .fresh_tokens = fresh.shape[2],
                .capacity = present.shape[2],
                .past = strides(past),
                .fresh = strides(fresh),
                .present = strides(present)};
    }

    static constexpr int64_t offset(const TokenStrides& strides, int64_t entry, int64_t head, int64_t token) {
        return entry * strides[0] + head * strides[1] + token * strides[2];
    }

    /// How many past tokens an entry keeps, given its length with the fresh ones. A prompt that is padded on the right
    /// is shorter than its fresh tokens.
    [[nodiscard]] constexpr int64_t kept_tokens(int64_t length) const {
        return length > fresh_tokens ? length - fresh_tokens : 0;
    }
};

/// A KV cache that holds only the latest tokens, in order from its first slot, and at least a window of them. When it
/// is full, all but a window leave at once. A step's attention needs those too, so it reads a *staged* copy.
struct SlidingCacheShape {
    CacheShape staging;  ///< From the past and the fresh tokens to the staged ones.
    CacheShape keeping;  ///< From those, as its past, to the present.
    int64_t window;

    static SlidingCacheShape of(const Geometry& past, const Geometry& fresh, const Geometry& staged, int64_t window) {
        CacheShape keeping = CacheShape::of(staged, fresh, past);
        keeping.fresh_tokens = 0;
        return {CacheShape::of(past, fresh, staged), keeping, window};
    }

    /// The position of the token in the first slot, once an entry has this length.
    [[nodiscard]] constexpr int64_t first_position(int64_t length) const {
        const int64_t leaving = keeping.capacity - window + 1;
        return length > keeping.capacity ? ((length - keeping.capacity - 1) / leaving + 1) * leaving : 0;
    }
};

}  // namespace sardonyx
