#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "kernels/common/key_window.h"

// What Attention computes, on every provider:
//
//     logits = softcap(scale * queries x transposed keys) + biases, and then masked
//     result = softmax(logits) x values
//
// The operands are [..., heads, tokens, size], and their leading axes broadcast. A key is masked for a query if it is
// outside the query's window, or if it is padding: outside its entry's bounds, or false in the mask.

namespace sardonyx {

inline constexpr float kMinusInfinity = -std::numeric_limits<float>::infinity();

/// What the contrib operators add to the score of padding, by default.
inline constexpr float kUsualPaddingPenalty = -10000;

/// All but the first three are optional.
namespace attention_input {
enum Index : std::uint8_t {
    kQueries,
    kKeys,  ///< Keys and values may each have a type of their own, even int8, so that a cache is read as it lies.
    kValues,
    kMask,  ///< Of bool. It and the biases broadcast to [..., heads, queries, keys].
    kBias,
    kSecondBias,
    kFirstPositions,  ///< Where the first query stands, in each entry or in all. Without them, just after the past.
    kKeyBounds,       ///< The end of each entry's keys, followed by their starts if there are just twice as many.
    kSinks,           ///< One more logit for each head, which takes a share of the probability and has no value.
    kPastKeys,        ///< The keys and values are joined on to these, which gives the second and third outputs.
    kPastValues,
};
}  // namespace attention_input

/// What becomes of a masked key. Nothing in a *hidden* key or its value reaches the result, not even NaN, and a query
/// that sees no key gives zeros.
enum class Masking : std::uint8_t {
    /// It is hidden, and so is a key whose bias is minus infinity.
    kHides,

    /// The same, except that padding only gets the penalty added if that is above `kUsualPaddingPenalty`, or if the
    /// query's window holds nothing else.
    kPenalizesPadding,

    // For attention that a model spells out in products. Nothing is hidden, so a weight of zero times NaN is NaN.
    kAddsPenalty,
    kSelectsPenalty,  ///< The penalty takes the place of the score.
};

/// How the last axis of the mask or the bias, of which there is then only one, may differ from the keys.
enum class MaskLength : std::uint8_t {
    kExact,
    kMayBeShort,  ///< It hides the keys that it does not reach.
    kMayBeLong,   ///< Its end is ignored.
};

struct AttentionParameters {
    std::optional<float> scale;  ///< By default, one over the root of a head's size.
    float softcap = 0;           ///< If positive, scores become `softcap * tanh(score / softcap)`.
    KeyWindow window;
    Masking masking = Masking::kHides;
    float penalty = kMinusInfinity;

    /// GQA: each head of the keys and values serves a group of neighbouring query heads.
    bool shares_heads = false;

    MaskLength mask_length = MaskLength::kExact;

    /// Whether the window was a term of the mask, and so repeats along an axis where that has one element.
    bool window_follows_mask = false;

    /// Whether a row of probabilities that is NaN, as one that is wholly masked may be, counts as zeros.
    bool zero_nan = false;

    [[nodiscard]] constexpr bool hides() const {
        return masking == Masking::kHides || masking == Masking::kPenalizesPadding;
    }
};

}  // namespace sardonyx
