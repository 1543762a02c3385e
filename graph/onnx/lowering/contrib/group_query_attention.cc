// GroupQueryAttention: the attention of a decoder, whose batch entries have each filled their own share of a cache.

#include "core/fail.h"
#include "graph/onnx/lowering/attention_description.h"
#include "graph/onnx/lowering/contrib/cache_coding.h"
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
    if (node.attributes.flag("sliding_window_cache") &&
        (node.optional_input(kAttentionBias) != nullptr || node.wants(3))) {
        fail(ErrorCode::kNotImplemented, "sliding_window_cache is not supported with a bias or an output of scores");
    }
    if (node.optional_input(kQueryLengths) != nullptr) {
        fail(ErrorCode::kNotImplemented, "the input query_seqlens is not supported");
    }
}

class GroupQuerySpeller {
public:
    GroupQuerySpeller(const SourceNode& node, Builder& builder) : node_(node), builder_(builder), spell_(builder) {}

    Outputs spell() {
        const ElementType type = node_.input(kQuery)->facts.type;
        require(is_float(type), "the queries cannot be {}", type_name(type));
        split_operands();
        total_ = spell_.reshape(spell_.as_sizes(node_.input(kTotalLength)), {spell_.size(1)});
        lengths_ = builder_.add("Add", {spell_.as_sizes(node_.input(kLastPositions)), spell_.size(1)});
        // A prompt that is padded on the right has fewer tokens than queries, and starts at zero.
        Edge* earlier = builder_.add("Sub", {lengths_, spell_.size_of(node_.input(kQuery), 1)});
        description_.first_positions = builder_.add("Max", {earlier, spell_.size(0)});

        Edge* positions = node_.attributes.flag("do_rotary") ? rotary_positions() : nullptr;
        const CacheCoding key_coding(node_, "k_quant_type", kKeyScale, builder_);
        const CacheCoding value_coding(node_, "v_quant_type", kValueScale, builder_);
        Edge* queries = rotated(normalized(description_.queries, kQueryGain, "q_norm_epsilon"), positions);
        Edge* fresh_keys = rotated(normalized(description_.keys, kKeyGain, "k_norm_epsilon"), positions);
        const Cached keys = cached(kPastKey, key_coding.encoded(fresh_keys));
        const Cached values = cached(kPastValue, value_coding.encoded(description_.values));
        description_.queries = key_coding.scaled(queries);
        description_.keys = key_coding.codes_in(keys.attended);
        description_.values = value_coding.codes_in(values.attended);
        description_.has_coded_cache = key_coding.is_quantized() || value_coding.is_quantized();

        describe_masks(keys.first_position);
        describe_softmax();
        const auto [result, scores] = add_attention(description_, builder_);
        const auto as_given = [&](Edge* edge) { return edge != nullptr ? builder_.cast(edge, type) : edge; };
        return {spell_.merge_heads(as_given(value_coding.scaled(result))), keys.present, values.present,
                as_given(scores)};
    }

private:
    struct Cached {
        Edge* present;
        Edge* attended;
        Edge* first_position;  ///< Of the attended tokens. Null for zero.
    };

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

    Cached cached(Input past, Edge* fresh) {
        if (node_.attributes.flag("sliding_window_cache")) {
            const SlideCacheParameters slide{count_attribute(node_, "local_window_size")};
            const Node& node = builder_.add_node("SlideCache", {node_.input(past), fresh, lengths_}, slide, 3);
            return {node.outputs()[0], node.outputs()[1], node.outputs()[2]};
        }
        Edge* present = builder_.add("UpdateCache", {node_.optional_input(past), fresh, lengths_, total_});
        // The lengths hide the rest of a cache. Only a bias, the scores and the unpacking of codes need it gone.
        const bool is_cut = node_.optional_input(kAttentionBias) != nullptr || node_.wants(3) ||
                            fresh->facts.type == ElementType::kUInt8;
        return {present, is_cut ? spell_.slice(present, 2, spell_.size(0), total_) : present, nullptr};
    }

    void describe_masks(Edge* first_attended) {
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
        if (first_attended != nullptr) {
            description_.key_bounds = builder_.add("Sub", {lengths_, first_attended});
            description_.first_positions = builder_.add("Sub", {description_.first_positions, first_attended});
        }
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
