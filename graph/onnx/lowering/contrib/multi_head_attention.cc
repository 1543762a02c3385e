// The contrib Attention, QAttention and MultiHeadAttention, which share their masks and caches.

#include <array>

#include "core/fail.h"
#include "graph/onnx/lowering/attention_description.h"
#include "graph/onnx/lowering/rank_choice.h"
#include "graph/onnx/lowering/sequence_speller.h"
#include "graph/ops/nn/decoding.h"

namespace sardonyx {
namespace {

using QueryKeyValue = std::array<Edge*, 3>;

/// Builds the description of one node. Its steps come in the order in which they are declared.
class MultiHeadSpeller {
public:
    MultiHeadSpeller(const SourceNode& node, Builder& builder)
        : builder_(builder), spell_(builder), heads_(count_attribute(node, "num_heads")) {
        if (const float scale = node.attributes.real("scale", 0); scale != 0) {
            description_.parameters.scale = scale;
        }
        if (node.attributes.flag("unidirectional")) {
            // ONNX Runtime hides nothing from the last query. That matters where there are more new keys than queries.
            description_.parameters.window = {.ahead = 0, .last_sees_all = true};
        }
        description_.hidden_score = std::numeric_limits<float>::lowest();
        description_.parameters.masking = Masking::kPenalizesPadding;
        description_.parameters.penalty = node.attributes.real("mask_filter_value", kUsualPaddingPenalty);
    }

    /// Those of three axes still have their heads side by side.
    void set_operands(QueryKeyValue operands) {
        for (Edge*& operand : operands) {
            operand = operand->facts.rank() == 4 ? operand : spell_.split_heads(operand, heads_);
        }
        description_.queries = operands[0];
        description_.keys = operands[1];
        description_.values = operands[2];
    }

    /// `filled` tells how much of the past is in use, where that is a buffer with room for more.
    void set_past(Edge* keys, Edge* values, Edge* filled) {
        past_ = {keys, values};
        is_past_a_buffer_ = filled != nullptr;
        description_.first_positions =
            is_past_a_buffer_ ? spell_.reshape(spell_.as_sizes(filled), {spell_.size(1)}) : spell_.size_of(keys, 2);
    }

    /// The angle of pair `i` at position `p` is `p / 10000 ^ (2 i / width)`.
    void rotate(int64_t listed_width) {
        const auto real = [&](Edge* edge) { return builder_.cast(edge, ElementType::kFloat64); };
        Edge* width = listed_width > 0 ? spell_.size(listed_width) : spell_.size_of(description_.queries, 3);
        Edge* exponents =
            builder_.add("Div", {real(builder_.add("Range", {spell_.size(0), width, spell_.size(2)})), real(width)});
        Edge* periods = builder_.add("Pow", {builder_.scalar(10000, exponents), exponents});
        Edge* positions =
            builder_.add("Add", {spell_.range(spell_.size_of(description_.queries, 2)), first_position()});
        Edge* angles = builder_.add("Div", {spell_.unsqueeze(real(positions), {0, 2}), periods});
        Edge* cosines = builder_.cast(builder_.add("Cos", {angles}), description_.queries->facts.type);
        Edge* sines = builder_.cast(builder_.add("Sin", {angles}), description_.queries->facts.type);
        for (Edge** operand : {&description_.queries, &description_.keys}) {
            *operand = builder_.add("RotatePairs", {*operand, cosines, sines}, RopeParameters());
        }
    }

    /// Returns the present keys and values.
    std::array<Edge*, 2> append_to_past() {
        if (past_[0] != nullptr && is_past_a_buffer_) {
            Edge* total = builder_.add("Add", {first_position(), spell_.size_of(description_.keys, 2)});
            Edge* keys = builder_.add("UpdateCache", {past_[0], description_.keys, total, total});
            Edge* values = builder_.add("UpdateCache", {past_[1], description_.values, total, total});
            description_.keys = spell_.slice(keys, 2, spell_.size(0), total);
            description_.values = spell_.slice(values, 2, spell_.size(0), total);
            return {keys, values};
        }
        if (past_[0] != nullptr) {
            description_.keys = spell_.joined({past_[0], description_.keys}, 2);
            description_.values = spell_.joined({past_[1], description_.values}, 2);
        }
        return {description_.keys, description_.values};
    }

    /// In a beam search, `sources` is [batch, beams, tokens] and names the beam whose cache holds each past token.
    void follow_beams(Edge* sources) {
        Edge* beams = spell_.size_of(sources, 1);
        Edge* entries = spell_.size_of(description_.keys, 0);
        Edge* tokens = spell_.size_of(description_.keys, 2);
        Edge* past = spell_.slice(builder_.cast(sources, ElementType::kInt64), 2, spell_.size(0), first_position());
        // Callers do not fill in the sources of a single beam. Looking the others up checks their range.
        past = builder_.add("Where", {builder_.add("Equal", {beams, spell_.size(1)}), spell_.size(0), past});
        past = spell_.reshape(builder_.add("Gather", {spell_.range(beams), past}), {entries, first_position()});

        Edge* own = spell_.unsqueeze(spell_.range(entries), {1});
        Edge* first_beams = builder_.add("Sub", {own, builder_.add("Mod", {own, beams})});
        Edge* fresh = builder_.add("Expand", {own, builder_.add("Sub", {tokens, first_position()})});
        Edge* holders = spell_.joined({builder_.add("Add", {first_beams, past}), fresh}, 1);
        Edge* rows = builder_.add("Add", {builder_.add("Mul", {holders, tokens}), spell_.range(tokens)});
        for (Edge** operand : {&description_.keys, &description_.values}) {
            Edge* by_token = builder_.add("Flatten", {spell_.merge_heads(*operand)}, AlongAxis(2));
            *operand = spell_.split_heads(builder_.add("Gather", {by_token, rows}), heads_);
        }
    }

    /// A mask of one axis lists bounds. Any other is above zero where a key is visible.
    AttentionOutputs attend(Edge* mask, Edge* bias, std::optional<ScoreStage> wanted_scores = std::nullopt) {
        if (mask != nullptr && mask->facts.rank() == 1) {
            description_.key_bounds = spell_.as_sizes(mask);
        } else if (mask != nullptr) {
            description_.mask = builder_.add("Greater", {aligned_with_scores(mask), builder_.scalar(0, mask)});
        }
        description_.bias = bias;
        description_.wanted_scores = wanted_scores;
        const auto [result, scores] = add_attention(description_, builder_);
        return {spell_.merge_heads(result), scores};
    }

private:
    Edge* first_position() {
        return description_.first_positions != nullptr ? description_.first_positions : spell_.size(0);
    }

    Edge* aligned_with_scores(Edge* mask) {
        Edge* keys = spell_.size_of(description_.keys, 2);
        const size_t rank = mask->facts.rank().value_or(0);
        require(rank >= 2 && rank <= 4, "the mask cannot have {} axes", rank);
        if (rank < 4) {
            return spell_.unsqueeze(mask, rank == 2 ? Integers{1, 2} : Integers{1});
        }
        // It is a square for the longest sequence.
        Edge* end = builder_.add("Add", {first_position(), spell_.size_of(description_.queries, 2)});
        return spell_.slice(spell_.slice(mask, 2, first_position(), end), 3, spell_.size(0), keys);
    }

    Builder& builder_;
    SequenceSpeller spell_;
    int64_t heads_;
    AttentionDescription description_;
    std::array<Edge*, 2> past_{};
    bool is_past_a_buffer_ = false;
};

Outputs lower_for_each_mask_rank(const SourceNode& node, size_t mask, Builder& builder) {
    return lower_for_each_rank(node, mask, {2, 1, 3, 4}, builder);
}

QueryKeyValue split_projection(const SourceNode& node, Edge* projected, Builder& builder) {
    SequenceSpeller spell(builder);
    Edge* sizes = node.attributes.has("qkv_hidden_sizes")
                      ? builder.integers(node.attributes.integers("qkv_hidden_sizes"))
                      : nullptr;
    if (sizes == nullptr) {
        Edge* third = builder.add("Div", {spell.size_of(projected, 2), spell.size(3)});
        sizes = spell.joined({third, third, third});
    }
    const std::vector<Edge*> parts = builder.add_node("Split", {projected, sizes}, AlongAxis(2), 3).outputs();
    return {parts[0], parts[1], parts[2]};
}

struct SelfAttentionInputs {
    Edge* projected;
    Edge* projection_bias;
    Edge* mask;
    Edge* past;  ///< The keys and the values, stacked.
    Edge* past_length = nullptr;
    Edge* attention_bias = nullptr;
};

Outputs self_attention(const SourceNode& node, const SelfAttentionInputs& inputs, Builder& builder) {
    SequenceSpeller spell(builder);
    MultiHeadSpeller attention(node, builder);
    Edge* projected = inputs.projected;
    require(projected->facts.rank().value_or(3) == 3, "the input must have three axes and the weights two");
    if (inputs.projection_bias != nullptr) {
        projected = builder.add("Add", {projected, inputs.projection_bias});
    }
    attention.set_operands(split_projection(node, projected, builder));
    const bool is_buffer = node.attributes.flag("past_present_share_buffer");
    if (inputs.past != nullptr) {
        require(!is_buffer || inputs.past_length != nullptr, "a shared buffer needs the input past_sequence_length");
        const std::vector<Edge*> past = spell.unstack(inputs.past, 0, 2);
        attention.set_past(past[0], past[1], is_buffer ? inputs.past_length : nullptr);
    }
    const int64_t rotary_width = node.attributes.integer("rotary_embedding_dim", 0);
    if (node.attributes.flag("do_rotary")) {
        attention.rotate(rotary_width);
    }
    const auto [keys, values] = attention.append_to_past();
    return {attention.attend(inputs.mask, inputs.attention_bias).result,
            node.wants(1) ? spell.joined({spell.unsqueeze(keys, {0}), spell.unsqueeze(values, {0})}) : nullptr};
}

Outputs projecting_attention(const SourceNode& node, Builder& builder) {
    enum Input : std::uint8_t { kTokens, kWeights, kBias, kMask, kPast, kAttentionBias, kPastLength };
    if (lacks_rank(node, kMask)) {
        return lower_for_each_mask_rank(node, kMask, builder);
    }
    return self_attention(node,
                          {.projected = builder.add("MatMul", {node.input(kTokens), node.input(kWeights)}),
                           .projection_bias = node.optional_input(kBias),
                           .mask = node.optional_input(kMask),
                           .past = node.optional_input(kPast),
                           .past_length = node.optional_input(kPastLength),
                           .attention_bias = node.optional_input(kAttentionBias)},
                          builder);
}

Outputs quantized_attention(const SourceNode& node, Builder& builder) {
    enum Input : std::uint8_t {
        kTokens,
        kWeights,
        kBias,
        kTokenScale,
        kWeightScale,
        kMask,
        kTokenZero,
        kWeightZero,
        kPast
    };
    if (lacks_rank(node, kMask)) {
        return lower_for_each_mask_rank(node, kMask, builder);
    }
    SequenceSpeller spell(builder);
    Edge* sums = spell.standard("MatMulInteger", {node.input(kTokens), node.input(kWeights),
                                                  node.optional_input(kTokenZero), node.optional_input(kWeightZero)});
    Edge* scale = builder.add("Mul", {spell.widened(node.input(kTokenScale)), spell.widened(node.input(kWeightScale))});
    Edge* projected = builder.add("Mul", {builder.cast(sums, scale->facts.type), scale});
    return self_attention(node,
                          {.projected = builder.cast(projected, node.input(kBias)->facts.type),
                           .projection_bias = node.input(kBias),
                           .mask = node.optional_input(kMask),
                           .past = node.optional_input(kPast)},
                          builder);
}

/// Takes apart [batch, tokens, heads, count, size].
std::vector<Edge*> unpack(Edge* packed, size_t count, Builder& builder) {
    SequenceSpeller spell(builder);
    std::vector<Edge*> parts = spell.unstack(packed, 3, count);
    for (Edge*& part : parts) {
        part = spell.merge_heads(builder.transpose(part, {0, 2, 1, 3}));
    }
    return parts;
}

QueryKeyValue given_operands(const SourceNode& node, Builder& builder) {
    if (node.optional_input(2) != nullptr) {
        return {node.input(0), node.input(1), node.input(2)};
    }
    if (Edge* packed = node.optional_input(1)) {
        const std::vector<Edge*> parts = unpack(packed, 2, builder);
        return {node.input(0), parts[0], parts[1]};
    }
    if (node.input(0)->facts.rank() == 3) {
        return split_projection(node, node.input(0), builder);
    }
    const std::vector<Edge*> parts = unpack(node.input(0), 3, builder);
    return {parts[0], parts[1], parts[2]};
}

/// Keys and values of four axes come from a cache, and have had their bias.
void add_projection_bias(QueryKeyValue& operands, Edge* bias, Builder& builder) {
    SequenceSpeller spell(builder);
    Edge* width = spell.size_of(operands[0], 2);
    const std::array bounds{spell.size(0), width, builder.add("Add", {width, width}), spell.size_of(bias, 0)};
    for (size_t index = 0; index < operands.size(); ++index) {
        if (operands[index]->facts.rank() != 4) {
            operands[index] =
                builder.add("Add", {operands[index], spell.slice(bias, 0, bounds[index], bounds[index + 1])});
        }
    }
}

Outputs multi_head_attention(const SourceNode& node, Builder& builder) {
    enum Input : std::uint8_t {
        kQuery,
        kKey,
        kValue,
        kBias,
        kMask,
        kAttentionBias,
        kPastKey,
        kPastValue,
        kPastLength,
        kIndirection
    };
    if (node.optional_input(kKey) == nullptr && lacks_rank(node, kQuery)) {
        return lower_for_each_rank(node, kQuery, {3, 5}, builder);
    }
    for (const Input input : {kKey, kValue}) {
        if (node.optional_input(kValue) != nullptr && lacks_rank(node, input)) {
            return lower_for_each_rank(node, input, {3, 4}, builder);
        }
    }
    if (lacks_rank(node, kMask)) {
        return lower_for_each_mask_rank(node, kMask, builder);
    }
    MultiHeadSpeller attention(node, builder);
    QueryKeyValue operands = given_operands(node, builder);
    if (Edge* bias = node.optional_input(kBias)) {
        add_projection_bias(operands, bias, builder);
    }
    attention.set_operands(operands);
    if (node.optional_input(kPastKey) != nullptr || node.optional_input(kPastValue) != nullptr) {
        attention.set_past(node.input(kPastKey), node.input(kPastValue), node.optional_input(kPastLength));
    }
    const auto [keys, values] = attention.append_to_past();
    // Cross attention has no past, and the same keys in every beam.
    if (node.optional_input(kIndirection) != nullptr && node.optional_input(kPastKey) != nullptr) {
        attention.follow_beams(node.input(kIndirection));
    }
    const auto [result, scores] = attention.attend(node.optional_input(kMask), node.optional_input(kAttentionBias),
                                                   node.wants(3) ? std::optional(ScoreStage::kMasked) : std::nullopt);
    return {result, keys, values, scores};
}

}  // namespace

std::vector<Lowering> multi_head_attention_lowerings() {
    return {
        {"Attention", projecting_attention, kContribDomain},
        {"QAttention", quantized_attention, kContribDomain},
        {"MultiHeadAttention", multi_head_attention, kContribDomain},
    };
}

}  // namespace sardonyx
