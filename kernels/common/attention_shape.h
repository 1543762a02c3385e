#pragma once

#include <array>

#include "core/tensor/shape.h"
#include "kernels/common/attention.h"
#include "sardonyx/element_type.h"

namespace sardonyx {

/// For each axis in front of the heads, from the innermost.
using EntryAxes = std::array<int64_t, kMaxRank - 3>;

/// How one operand of an attention lies. An axis that broadcasts has a stride of zero.
struct HeadStrides {
    ElementType type = ElementType::kUndefined;  ///< It stays so for an input that is omitted.
    int64_t head = 0;
    int64_t row = 0;
    int64_t column = 0;
    EntryAxes entries{};

    [[nodiscard]] constexpr bool is_given() const { return type != ElementType::kUndefined; }
};

/// What one query makes of the keys, by where they stand:
///
///     hidden | penalty | clear: only the mask and the biases apply | penalty | hidden
///            |<------------------------------ reach ------------------------>|
struct SeenKeys {
    KeyRange reach;
    KeyRange clear;
    float penalty;  ///< Also for a key that is false in the mask.
};

/// One call of Attention.
///
/// Its unit of work is a *shared head*: one head of the keys and values in one entry of the batch. The queries of all
/// the heads that share it are the *rows* of one product, with the heads of each query side by side.
struct AttentionShape {
    int64_t entries;
    EntryAxes entry_sizes;
    int64_t shared_heads;  ///< In an entry.
    int64_t group;
    int64_t query_count;
    int64_t key_count;  ///< Without those that a short mask hides.
    int64_t key_size;
    int64_t value_size;

    HeadStrides queries;
    HeadStrides keys;
    HeadStrides values;
    HeadStrides mask;
    std::array<HeadStrides, 2> biases;
    HeadStrides output;

    AttentionParameters parameters;
    float scale;
    int64_t past_length;
    int64_t first_position_count;
    int64_t bound_count;
    bool window_repeats_along_queries;
    bool window_repeats_along_keys;

    [[nodiscard]] constexpr int64_t rows() const { return group * query_count; }

    [[nodiscard]] constexpr int64_t offset(const HeadStrides& operand, int64_t entry, int64_t head) const {
        int64_t offset = head * operand.head;
        size_t axis = 0;
        for (; entry >= entry_sizes[axis]; entry /= entry_sizes[axis++]) {
            offset += entry % entry_sizes[axis] * operand.entries[axis];
        }
        return offset + entry * operand.entries[axis];
    }

    [[nodiscard]] constexpr int64_t first_position(int64_t entry, const int64_t* first_positions) const {
        return first_position_count > 0 ? first_positions[first_position_count > 1 ? entry : 0] : past_length;
    }

    [[nodiscard]] constexpr KeyRange bounds_of(int64_t entry, const int64_t* bounds) const {
        const KeyRange all{0, key_count};
        return bound_count > 0 ? all.within({bound_count == 2 * entries ? bounds[entries + entry] : 0, bounds[entry]})
                               : all;
    }

    [[nodiscard]] constexpr KeyRange window_of(int64_t query, int64_t first) const {
        const KeyRange all{0, key_count};
        const KeyRange window = parameters.window.seen_by(window_repeats_along_queries ? 0 : query, query_count, first);
        if (window_repeats_along_keys) {
            return window.contains(0) ? all : KeyRange();
        }
        return all.within(window);
    }

    /// `clear` is the part of the window that is within bounds. It must be empty if the mask is false all over it.
    [[nodiscard]] constexpr SeenKeys seen_keys(KeyRange window, KeyRange clear) const {
        if (!parameters.hides()) {
            return {{0, key_count}, clear, parameters.penalty};
        }
        const bool hides_padding =
            parameters.masking == Masking::kHides || (!clear.empty() && parameters.penalty <= kUsualPaddingPenalty);
        return hides_padding ? SeenKeys{clear, clear, kMinusInfinity} : SeenKeys{window, clear, parameters.penalty};
    }

    /// It covers the reach of the queries from `first_query` to `last_query`. No kernel reads a slot outside it.
    [[nodiscard]] constexpr KeyRange reach_of(int64_t first_query, int64_t last_query, int64_t first,
                                              KeyRange bounds) const {
        const KeyRange all{0, key_count};
        if (!parameters.hides() || window_repeats_along_queries || window_repeats_along_keys) {
            return parameters.masking == Masking::kHides ? bounds : all;
        }
        const KeyRange windows{parameters.window.seen_by(first_query, query_count, first).begin,
                               parameters.window.seen_by(last_query, query_count, first).end};
        return windows.within(parameters.masking == Masking::kHides ? bounds : all);
    }

    /// Whether a row whose weights add up to `total` gives zeros, where the division would give NaN.
    [[nodiscard]] constexpr bool gives_zeros(float total) const {
        return parameters.zero_nan ? !(total > 0) : total == 0 && (parameters.hides() || key_count == 0);
    }
};

}  // namespace sardonyx
