#pragma once

#include <functional>
#include <optional>

#include "graph/builder.h"
#include "graph/ops/nn/attention.h"

// Every attention operator of a file becomes one description, and that one node of Attention.

namespace sardonyx {

/// The forms that the scores pass through, in the order of the standard operator's `qk_matmul_output_mode`.
enum class ScoreStage : std::uint8_t { kScaled, kCapped, kMasked, kProbabilities };

struct AttentionDescription {
    AttentionParameters parameters{.shares_heads = true};

    // The inputs of Attention. The first three are [batch, heads, tokens, size], with any past joined on.
    Edge* queries = nullptr;
    Edge* keys = nullptr;
    Edge* values = nullptr;
    Edge* mask = nullptr;
    Edge* bias = nullptr;
    Edge* first_positions = nullptr;
    Edge* key_bounds = nullptr;
    Edge* sinks = nullptr;
    bool has_coded_cache = false;  ///< Whether the keys and values may be int8.

    // The rest is beyond Attention, and needs the scores in memory.

    std::optional<ElementType> softmax_type;

    /// These change the input and the output of the softmax, as [batch, heads, queries, keys].
    std::function<Edge*(Edge*)> modify_scores;
    std::function<Edge*(Edge*)> modify_probabilities;

    std::optional<ScoreStage> wanted_scores;

    /// What the masked scores show in place of minus infinity for a key that its position hides.
    std::optional<double> hidden_score;

    [[nodiscard]] bool may_hide_keys() const {
        return mask != nullptr || bias != nullptr || key_bounds != nullptr || parameters.window.is_bounded();
    }
};

/// Both have the type of the queries.
struct AttentionOutputs {
    Edge* result;  ///< [batch, heads, queries, size]
    Edge* scores;  ///< [batch, heads, queries, keys], if they are wanted.
};

/// One node of Attention, and plain operators for whatever that cannot give.
AttentionOutputs add_attention(const AttentionDescription& description, Builder& builder);

/// Plain operators alone, whose memory is quadratic in the length.
AttentionOutputs spell_out_attention(const AttentionDescription& description, Builder& builder);

/// Of a node that `add_attention` has made.
AttentionDescription describe_attention(const Node& node);

}  // namespace sardonyx
