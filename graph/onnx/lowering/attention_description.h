#pragma once

#include <functional>
#include <limits>
#include <optional>

#include "graph/builder.h"
#include "kernels/common/key_window.h"

// Every attention operator of a file becomes one description. That is spelled out in the form which the attention
// fusion recognises, so all share one kernel.

namespace sardonyx {

/// The forms that the scores pass through, in the order of the standard operator's `qk_matmul_output_mode`.
enum class ScoreStage : std::uint8_t { kScaled, kCapped, kMasked, kProbabilities };

/// What the contrib operators add to the score of padding, by default.
inline constexpr float kUsualPaddingBias = -10000;

struct AttentionDescription {
    /// Each is [batch, heads, tokens, size], with any cache joined on. Several query heads may share a head of the keys
    /// and values.
    Edge* queries = nullptr;
    Edge* keys = nullptr;
    Edge* values = nullptr;

    std::optional<float> scale;  ///< By default, one over the root of a head's size.
    float softcap = 0;

    /// They are added to the scores, and broadcast to [batch, heads, queries, keys]. Minus infinity hides a key:
    /// nothing that it or its value holds reaches the result, and a query that sees no key gets zeros.
    std::vector<Edge*> biases;

    // What a query may see, by position. See the operator PositionMask.
    KeyWindow window;
    Edge* first_positions = nullptr;
    Edge* key_bounds = nullptr;

    /// Zero or `padding_bias` for each score, where bounds cannot say which keys are padding.
    Edge* padding = nullptr;

    /// If it is finite and at most `kUsualPaddingBias`, it hides padding from the queries that see anything else.
    float padding_bias = -std::numeric_limits<float>::infinity();

    /// One more score for each head, which takes a share of the probability and has no value.
    Edge* sinks = nullptr;

    std::optional<ElementType> softmax_type;

    /// These change the input and the output of the softmax, as [batch, heads, queries, keys].
    std::function<Edge*(Edge*)> modify_scores;
    std::function<Edge*(Edge*)> modify_probabilities;

    /// Asking for the scores keeps the attention from fusing.
    std::optional<ScoreStage> wanted_scores;

    /// What the masked scores show in place of minus infinity for a key that its position hides.
    std::optional<double> hidden_score;
};

/// Both have the type of the queries.
struct SpelledAttention {
    Edge* result;  ///< [batch, heads, queries, size]
    Edge* scores;  ///< [batch, heads, queries, keys], if they are wanted.
};

SpelledAttention spell_attention(const AttentionDescription& description, Builder& builder);

}  // namespace sardonyx
