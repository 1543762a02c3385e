// Rotary embedding, in its standard and contrib forms, and the layers that carry a state of fixed size.

#include <limits>

#include "core/fail.h"
#include "graph/onnx/lowering/rank_choice.h"
#include "graph/onnx/lowering/sequence_speller.h"
#include "graph/ops/nn/decoding.h"

namespace sardonyx {
namespace {

Outputs rotary_embedding(const SourceNode& node, Builder& builder) {
    SequenceSpeller spell(builder);
    const bool is_contrib = node.domain == kContribDomain;
    const bool counts_heads = node.attributes.integer("num_heads", 0) != 0;
    if (lacks_rank(node, 0) && (counts_heads || is_contrib)) {
        return lower_for_each_rank(node, 0, {3, 4}, builder);
    }
    if (is_contrib) {
        // The schema does not say what the scale applies to, and ONNX Runtime applies it to nothing.
        if (const float scale = node.attributes.real("scale", 1); scale != 1) {
            fail(ErrorCode::kNotImplemented, "attribute 'scale' must be 1, not {}", scale);
        }
    }
    Edge* data = node.input(0);
    Edge* cosines = node.input(is_contrib ? 2 : 1);
    Edge* sines = node.input(is_contrib ? 3 : 2);
    Edge* positions = is_contrib ? node.input(1) : node.optional_input(3);
    if (positions != nullptr) {
        positions = builder.cast(positions, ElementType::kInt64);
    }
    RopeParameters rope{.interleaved = node.attributes.flag("interleaved"),
                        .width = node.attributes.integer("rotary_embedding_dim", 0)};

    if (data->facts.rank().value_or(4) == 4) {
        return {builder.add("RotatePairs", {data, cosines, sines, positions}, rope)};
    }
    // The contrib operator may leave the size of a head to its tables.
    Edge* heads = counts_heads || !is_contrib
                      ? spell.size(count_attribute(node, "num_heads"))
                      : builder.add("Div", {spell.size_of(data, 2),
                                            builder.add("Mul", {spell.size_of(cosines, 1), spell.size(2)})});
    rope.token_axis = 1;
    Edge* rotated = builder.add("RotatePairs", {spell.separate_heads(data, heads), cosines, sines, positions}, rope);
    return {builder.reshape(rotated, builder.add("Shape", {data}))};
}

Outputs linear_attention(const SourceNode& node, Builder& builder) {
    enum Input : std::uint8_t { kQuery, kKey, kValue, kPastState, kDecay, kRate };
    const std::string_view rule = node.attributes.text("update_rule", "gated_delta");
    const bool decays = rule == "gated" || rule == "gated_delta";
    const bool corrects = rule == "delta" || rule == "gated_delta";
    require(decays || corrects || rule == "linear", "attribute 'update_rule' cannot be '{}'", rule);
    require(decays == (node.optional_input(kDecay) != nullptr), "the rule '{}' takes {} decay", rule,
            decays ? "a" : "no");
    require(corrects == (node.optional_input(kRate) != nullptr), "the rule '{}' takes {} beta", rule,
            corrects ? "a" : "no");
    const int64_t heads = count_attribute(node, "q_num_heads");
    const int64_t key_heads = count_attribute(node, "kv_num_heads");
    require(heads % key_heads == 0, "{} query heads cannot share {} heads of keys", heads, key_heads);
    const bool counts_values = node.attributes.integer("v_num_heads", 0) != 0;
    const int64_t shared_heads = counts_values ? count_attribute(node, "v_num_heads") : key_heads;
    require(!counts_values || (heads == key_heads && shared_heads % key_heads == 0),
            "with v_num_heads of {}, q_num_heads and kv_num_heads must be equal and divide it", shared_heads);

    SequenceSpeller spell(builder);
    const auto separated = [&](Input input, int64_t count) {
        return node.optional_input(input) != nullptr
                   ? spell.separate_heads(spell.widened(node.input(input)), spell.size(count))
                   : nullptr;
    };
    const std::vector<Edge*> inputs{separated(kQuery, heads),        separated(kKey, key_heads),
                                    separated(kValue, shared_heads), spell.widened(node.optional_input(kPastState)),
                                    separated(kDecay, shared_heads), spell.widened(node.optional_input(kRate))};
    const float scale = node.attributes.real("scale", 0);
    const LinearAttentionParameters parameters{scale != 0 ? std::optional(scale) : std::nullopt};
    const std::vector<Edge*> outputs =
        builder.add_node("LinearAttention", inputs, parameters, node.wants(2) ? 3 : 2).outputs();
    Edge* result = spell.merge_heads(builder.transpose(outputs[0], {0, 2, 1, 3}));
    const ElementType state_type = node.input(inputs[kPastState] != nullptr ? kPastState : kQuery)->facts.type;
    return {builder.cast(result, node.input(kQuery)->facts.type), builder.cast(outputs[1], state_type),
            node.wants(2) ? builder.cast(outputs[2], state_type) : nullptr};
}

/// A depthwise convolution whose number of channels, which Conv wants as an attribute, only a run can tell.
Edge* convolve_gathered_windows(Edge* padded, Edge* weights, Edge* bias, Edge* length, int64_t dilation,
                                Builder& builder) {
    SequenceSpeller spell(builder);
    Edge* taps = spell.size_of(weights, 2);
    Edge* channels = spell.size_of(padded, 1);
    Edge* distances = builder.add("Mul", {spell.range(taps), spell.size(dilation)});
    Edge* positions = builder.add("Add", {spell.range(length), spell.unsqueeze(distances, {1})});
    Edge* windows = builder.add("Gather", {padded, positions}, AlongAxis(2));
    Edge* sums = builder.add("MatMul", {spell.reshape(weights, {channels, spell.size(1), taps}), windows});
    sums = builder.add("Squeeze", {sums, spell.size(2)});
    return bias != nullptr ? builder.add("Add", {sums, spell.reshape(bias, {channels, spell.size(1)})}) : sums;
}

Outputs causal_convolution(const SourceNode& node, Builder& builder) {
    const std::string_view activation = node.attributes.text("activation", "none");
    require(activation == "none" || activation == "silu" || activation == "swish",
            "attribute 'activation' cannot be '{}'", activation);
    SequenceSpeller spell(builder);
    Edge* data = node.input(0);
    Edge* weights = node.input(1);
    require(data->facts.rank().value_or(3) == 3 && weights->facts.rank().value_or(3) == 3,
            "the input and the weights must have three axes");

    Edge* length = spell.size_of(data, 2);
    const int64_t dilation = node.attributes.integer("dilation", 1);
    require(dilation >= 1 && (weights->facts.dim(2) == 1 || dilation <= std::numeric_limits<int32_t>::max()),
            "attribute 'dilation' cannot be {}", dilation);
    Edge* gaps = builder.add("Sub", {spell.size_of(weights, 2), spell.size(1)});
    Edge* history = builder.add("Mul", {gaps, spell.size(dilation)});
    Edge* state_sizes = spell.joined({spell.size_of(data, 0), spell.size_of(data, 1), history});
    Edge* past = node.optional_input(3) != nullptr ? builder.reshape(node.input(3), state_sizes)
                                                   : builder.add("Expand", {builder.scalar(0, data), state_sizes});
    Edge* padded = spell.joined({past, data}, 2);

    const Dim channels = more_precise(weights->facts.dim(0), data->facts.dim(1));
    const Integers dilations{weights->facts.dim(2) == 1 ? 1 : dilation};
    Edge* result = channels.is_constant() && channels != 0 && data->facts.dim(2) != 0
                       ? spell.standard("Conv", {padded, weights, node.optional_input(2)},
                                        {{"group", channels.value()}, {"dilations", dilations}})
                       : convolve_gathered_windows(padded, weights, node.optional_input(2), length, dilation, builder);
    return {activation == "none" ? result : builder.add("Swish", {result}),
            spell.slice(padded, 2, length, spell.size(std::numeric_limits<int64_t>::max()))};
}

}  // namespace

std::vector<Lowering> decoder_layer_lowerings() {
    return {
        {"RotaryEmbedding", rotary_embedding},
        {"RotaryEmbedding", rotary_embedding, kContribDomain},
        {"LinearAttention", linear_attention},
        {"CausalConvWithState", causal_convolution},
    };
}

}  // namespace sardonyx
