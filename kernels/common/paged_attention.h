#pragma once

#include <span>

#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/geometry.h"
#include "kernels/common/attention.h"

// PagedAttention is causal attention over KV caches that lie in *pages*, outside any tensor. It writes the fresh keys
// and values there, and then attends. Only a generator makes one, and vouches for the addresses.
//
// Its queries, keys and values are [batch, heads, tokens, size]. Taken in order, their tokens form a *run* for each of
// some sequences. A run goes from its first position up to its key bound, and its sequence has a row of pages. On a
// device, each run must be one entry of the batch.

namespace sardonyx {

inline constexpr int64_t kPageTokens = 128;

/// The addresses of the pages, as int64 [sequences, pages]. Those that no query sees may be null. The other inputs are
/// where `attention_input` has them.
inline constexpr size_t kPagesInput = attention_input::kSinks + 1;

struct PagedAttentionParameters {
    float scale = 1;
    float softcap = 0;
    int64_t behind = KeyWindow::kUnbounded;  ///< How many earlier keys a query sees.
    ElementType cache_type = ElementType::kFloat32;
    int64_t page_offset = 0;  ///< In bytes. Several layers share each page.
};

/// One layer's part of a page has, for each head in turn, its keys and then its values. How those lie is up to the
/// provider.
struct PageLayout {
    int64_t heads;
    int64_t key_size;
    int64_t value_size;
    ElementType type;

    /// A value has room for whole vectors of any processor.
    [[nodiscard]] constexpr int64_t value_stride() const { return round_up<int64_t>(value_size, 16); }

    // In elements.
    [[nodiscard]] constexpr int64_t first_value() const { return kPageTokens * key_size; }
    [[nodiscard]] constexpr int64_t head_stride() const { return kPageTokens * (key_size + value_stride()); }

    [[nodiscard]] size_t byte_size() const { return storage_size(type, heads * head_stride()); }

    /// `inputs` are those of the operator.
    static PageLayout of(const PagedAttentionParameters& parameters, std::span<const Geometry> inputs) {
        const Shape& keys = inputs[attention_input::kKeys].shape;
        return {keys[1], keys[3], inputs[attention_input::kValues].shape[3], parameters.cache_type};
    }
};

}  // namespace sardonyx
