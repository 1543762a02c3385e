// GroupQueryAttention: the attention of a decoder, whose batch entries have each filled their own share of a cache.

#include <strings.h>

#include "core/fail.h"
#include "graph/onnx/lowering/attention_description.h"
#include "graph/onnx/lowering/sequence_speller.h"
#include "graph/ops/nn/decoding.h"

namespace sardonyx {
namespace {

enum Input : std::uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kLastPositions,
    kTotalLength,
    kCosines,
    kSines,
    kPositions,
    kAttentionBias,
    kSinks,
    kKeyScale,
    kValueScale,
    kQueryGain,
    kKeyGain,
    kQueryLengths,
};

void refuse_unsupported_forms(const SourceNode& node) {
    const Attributes& attributes = node.attributes;
    const auto is_quantized = [&](std::string_view name) {
        return strcasecmp(std::string(attributes.text(name, "NONE")).c_str(), "NONE") != 0;
    };
    if (node.optional_input(kKeyScale) != nullptr || node.optional_input(kValueScale) != nullptr ||
        is_quantized("k_quant_type") || is_quantized("v_quant_type") ||
        attributes.integer("kv_cache_bit_width", 0) != 0) {
        fail(ErrorCode::kNotImplemented, "a quantised cache is not supported");
    }
    if (attributes.flag("sliding_window_cache")) {
        fail(ErrorCode::kNotImplemented, "the attribute sliding_window_cache is not supported");
    }
    if (node.optional_input(kQueryLengths) != nullptr) {
        fail(ErrorCode::kNotImplemented, "the input query_seqlens is not supported");
    }
}

class GroupQuerySpeller {
public:
    GroupQuerySpeller(const SourceNode& node, Builder& builder) : node_(node), builder_(builder), spell_(builder) {}

    Outputs spell() {
        split_operands();
        total_ = spell_.reshape(spell_.as_sizes(node_.input(kTotalLength)), {spell_.size(1)});
        lengths_ = builder_.add("Add", {spell_.as_sizes(node_.input(kLastPositions)), spell_.size(1)});
        // A prompt that is padded on the right has fewer tokens than queries, and starts at zero.
        Edge* earlier = builder_.add("Sub", {lengths_, spell_.size_of(node_.input(kQuery), 1)});
        description_.first_positions = builder_.add("Max", {earlier, spell_.size(0)});

        Edge* positions = node_.attributes.flag("do_rotary") ? rotary_positions() : nullptr;
        description_.queries = rotated(normalized(description_.queries, kQueryGain, "q_norm_epsilon"), positions);
        Edge* keys = cached(kPastKey, rotated(normalized(description_.keys, kKeyGain, "k_norm_epsilon"), positions));
        Edge* values = cached(kPastValue, description_.values);
        description_.keys = up_to_total(keys);
        description_.values = up_to_total(values);

        describe_masks();
        describe_softmax();
        const auto [result, scores] = add_attention(description_, builder_);
        return {spell_.merge_heads(result), keys, values, scores};
    }

private:
    void split_operands() {
        const int64_t heads = count_attribute(node_, "num_heads");
        const int64_t shared_heads = count_attribute(node_, "kv_num_heads");
        require(heads % shared_heads == 0, "{} query heads cannot share {} heads of keys", heads, shared_heads);
        if (node_.optional_input(kKey) != nullptr || node_.optional_input(kValue) != nullptr) {
            description_.queries = spell_.split_heads(node_.input(kQuery), heads);
            description_.keys = spell_.split_heads(node_.input(kKey), shared_heads);
            description_.values = spell_.split_heads(node_.input(kValue), shared_heads);
            return;
        }
        Edge* packed = spell_.split_heads(node_.input(kQuery), heads + 2 * shared_heads);
        Edge* counts = builder_.integers({heads, shared_heads, shared_heads});
        const std::vector<Edge*> parts = builder_.add_node("Split", {packed, counts}, AlongAxis(1), 3).outputs();
        description_.queries = parts[0];
        description_.keys = parts[1];
        description_.values = parts[2];
    }

    Edge* normalized(Edge* heads, Input gain, std::string_view epsilon_name) {
        const float epsilon = node_.attributes.real(epsilon_name, node_.attributes.real("qk_norm_epsilon", 1e-6F));
        if (node_.optional_input(gain) == nullptr) {
            return heads;
        }
        return spell_.standard("RMSNormalization", {heads, node_.input(gain)}, {{"epsilon", epsilon}});
    }

    Edge* rotary_positions() {
        if (node_.optional_input(kPositions) == nullptr) {
            return description_.first_positions;
        }
        // The positions of a first prompt count on from the first one given, whatever the others are.
        Edge* given = builder_.cast(node_.input(kPositions), ElementType::kInt64);
        Edge* tokens = spell_.size_of(node_.input(kQuery), 1);
        Edge* first = spell_.slice(spell_.as_sizes(given), 0, spell_.size(0), spell_.size(1));
        Edge* counted = builder_.add("Add", {spell_.range(tokens), first});
        return builder_.add("Where", {builder_.add("Equal", {tokens, total_}), counted, given});
    }

    Edge* rotated(Edge* heads, Edge* positions) {
        const RopeParameters rope{.interleaved = node_.attributes.flag("rotary_interleaved")};
        if (positions == nullptr) {
            return heads;
        }
        if (positions != description_.first_positions && heads->facts.dim(2) != node_.input(kQuery)->facts.dim(1)) {
            // A layer that reads another's cache has no new keys.
            positions = spell_.slice(positions, -1, spell_.size(0), spell_.size_of(heads, 2));
        }
        return builder_.add("RotatePairs", {heads, node_.input(kCosines), node_.input(kSines), positions}, rope);
    }

    Edge* cached(Input past, Edge* fresh) {
        return builder_.add("UpdateCache", {node_.optional_input(past), fresh, lengths_, total_});
    }

    /// The lengths hide the rest of a cache. Only a bias and the scores need it gone, since they end at the total.
    Edge* up_to_total(Edge* cache) {
        const bool is_needed = node_.optional_input(kAttentionBias) != nullptr || node_.wants(3);
        return is_needed ? spell_.slice(cache, 2, spell_.size(0), total_) : cache;
    }

    void describe_masks() {
        const bool is_causal = node_.attributes.flag("causal", true);
        if (is_causal) {
            description_.parameters.window.ahead = 0;
        }
        // The size counts the query's own position.
        if (const int64_t size = node_.attributes.integer("local_window_size", -1); size >= 0) {
            require(is_causal, "only causal attention can have a local window");
            description_.parameters.window.behind = std::min(size - 1, KeyWindow::kUnbounded);
        }
        description_.key_bounds = lengths_;
        if (Edge* bias = node_.optional_input(kAttentionBias)) {
            description_.bias = spell_.slice(bias, -1, spell_.size(0), total_);
        }
    }

    void describe_softmax() {
        const Attributes& attributes = node_.attributes;
        if (const float scale = attributes.real("scale", 0); scale != 0) {
            description_.parameters.scale = scale;
        }
        description_.parameters.softcap = attributes.real("softcap", 0);
        description_.sinks = node_.optional_input(kSinks);
        if (attributes.integer("smooth_softmax", 0) == 1 && description_.sinks == nullptr) {
            Edge* zero = builder_.scalar(0, description_.queries);
            description_.sinks = builder_.add("Expand", {zero, spell_.size(attributes.integer("num_heads"))});
        }
        const int64_t stage = attributes.integer("qk_output", 0);
        if (node_.wants(3)) {
            require(stage == 1 || stage == 2, "the output of scores needs attribute 'qk_output' to be 1 or 2, not {}",
                    stage);
            description_.wanted_scores = stage == 1 ? ScoreStage::kMasked : ScoreStage::kProbabilities;
            description_.hidden_score = 0;
        }
    }

    const SourceNode& node_;
    Builder& builder_;
    SequenceSpeller spell_;
    AttentionDescription description_;
    Edge* lengths_ = nullptr;  // The tokens of each batch entry, with the new ones.
    Edge* total_ = nullptr;    // No entry has more.
};

Outputs group_query_attention(const SourceNode& node, Builder& builder) {
    refuse_unsupported_forms(node);
    return GroupQuerySpeller(node, builder).spell();
}

}  // namespace

std::vector<Lowering> group_query_attention_lowerings() {
    return {{"GroupQueryAttention", group_query_attention, kContribDomain}};
}

}  // namespace sardonyx
