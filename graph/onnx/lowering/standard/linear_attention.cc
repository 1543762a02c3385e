// Linear attention in its standard and contrib forms, and the gates around it in a gated delta net.

#include "core/fail.h"
#include "graph/onnx/lowering/sequence_speller.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/nn/decoding.h"
#include "graph/ops/tensor/shapes.h"

namespace sardonyx {
namespace {

/// The inputs of the engine's operator, in float32.
struct Recurrence {
    Edge* queries;
    Edge* keys;
    Edge* values;
    Edge* state;
    Edge* decays;
    Edge* rates;

    /// Gives the result as [batch, tokens, heads, size], the last state, and perhaps all states.
    Outputs add(const SourceNode& node, size_t output_count, Builder& builder) const {
        const std::string_view rule = node.attributes.text("update_rule", "gated_delta");
        const bool is_gated = rule == "gated" || rule == "gated_delta";
        const bool corrects = rule == "delta" || rule == "gated_delta";
        require(is_gated || corrects || rule == "linear", "attribute 'update_rule' cannot be '{}'", rule);
        require(is_gated == (decays != nullptr), "the rule '{}' takes {} decay", rule, is_gated ? "a" : "no");
        require(corrects == (rates != nullptr), "the rule '{}' takes {} beta", rule, corrects ? "a" : "no");
        const float scale = node.attributes.real("scale", 0);
        const LinearAttentionParameters parameters{scale != 0 ? std::optional(scale) : std::nullopt};
        return builder
            .add_node("LinearAttention", {queries, keys, values, state, decays, rates}, parameters, output_count)
            .outputs();
    }
};

/// From [batch, tokens, heads, size] to so many heads, each repeated as often.
Edge* repeated_heads(Edge* heads, int64_t count, Builder& builder) {
    SequenceSpeller spell(builder);
    Edge* copies = builder.add("Div", {spell.size(count), spell.size_of(heads, 2)});
    Edge* expanded = builder.add("Expand", {spell.unsqueeze(heads, {3}), spell.joined({copies, spell.size(1)})});
    return spell.reshape(
        expanded, {spell.size_of(heads, 0), spell.size_of(heads, 1), spell.size(count), spell.size_of(heads, 3)});
}

Outputs linear_attention(const SourceNode& node, Builder& builder) {
    enum Input : std::uint8_t { kQuery, kKey, kValue, kPastState, kDecay, kRate };
    refuse_unless_default(node, {{"state_window", 0}});
    const bool is_contrib = node.domain == kContribDomain;
    const int64_t heads = count_attribute(node, "q_num_heads");
    const int64_t key_heads = count_attribute(node, "kv_num_heads");
    require(heads % key_heads == 0 || (is_contrib && key_heads % heads == 0),
            "{} query heads cannot share {} heads of keys", heads, key_heads);
    const bool counts_values = node.attributes.integer("v_num_heads", 0) != 0;
    const int64_t shared_heads = counts_values ? count_attribute(node, "v_num_heads") : key_heads;
    require(!counts_values || (heads == key_heads && shared_heads % key_heads == 0),
            "with v_num_heads of {}, q_num_heads and kv_num_heads must be equal and divide it", shared_heads);

    SequenceSpeller spell(builder);
    const auto separated = [&](Input input, Edge* count) {
        Edge* given = spell.widened(node.optional_input(input));
        return given != nullptr ? spell.separate_heads(given, count) : nullptr;
    };
    Recurrence recurrence{.queries = separated(kQuery, spell.size(heads)),
                          .values = separated(kValue, spell.size(shared_heads)),
                          .state = spell.widened(node.optional_input(kPastState)),
                          .decays = separated(kDecay, spell.size(shared_heads)),
                          .rates = spell.widened(node.optional_input(kRate))};
    if (is_contrib) {
        // Only the size of a head tells how many the keys have, which may be fewer than the values.
        Edge* count = builder.add("Div", {spell.size_of(node.input(kKey), 2), spell.size_of(recurrence.queries, 3)});
        recurrence.keys = repeated_heads(separated(kKey, count), key_heads, builder);
        recurrence.queries = repeated_heads(recurrence.queries, std::max(heads, key_heads), builder);
    } else {
        recurrence.keys = separated(kKey, spell.size(key_heads));
    }
    const Outputs outputs = recurrence.add(node, node.wants(2) ? 3 : 2, builder);
    Edge* result = spell.merge_heads(builder.transpose(outputs[0], {0, 2, 1, 3}));
    const ElementType state_type = node.input(recurrence.state != nullptr ? kPastState : kQuery)->facts.type;
    return {builder.cast(result, node.input(kQuery)->facts.type), builder.cast(outputs[1], state_type),
            node.wants(2) ? builder.cast(outputs[2], state_type) : nullptr};
}

class DeltaNetSpeller {
public:
    DeltaNetSpeller(const SourceNode& node, Builder& builder) : node_(node), builder_(builder), spell_(builder) {}

    Outputs spell() {
        refuse_unless_default(node_, {{"state_update_capacity", 0}});
        for (const Input input : {kSequenceStarts, kCaptureCount, kCaptureSwitch}) {
            if (node_.optional_input(input) != nullptr) {
                fail(ErrorCode::kNotImplemented, "packed sequences and captured updates are not supported");
            }
        }
        Edge* state = spell_.widened(node_.optional_input(kState));
        require(state != nullptr || node_.input(kQuery)->facts.rank().value_or(4) == 4,
                "without a state, the queries need an axis for the batch");
        batch_ = spell_.size_of(state != nullptr ? state : node_.input(kQuery), 0);
        Recurrence recurrence = node_.optional_input(kKey) != nullptr ? separate_operands() : packed_operands();
        recurrence.queries = normalized(recurrence.queries);
        recurrence.keys = normalized(recurrence.keys);
        recurrence.state = state != nullptr ? builder_.transpose(state, {0, 1, 3, 2}) : nullptr;
        Edge* heads = spell_.size_of(recurrence.values, 2);
        Edge* each_head = spell_.joined({batch_, spell_.size_of(recurrence.values, 1), heads});
        recurrence.decays = decays(each_head, heads);
        recurrence.rates = rates(each_head);

        const Outputs outputs = recurrence.add(node_, 2, builder_);
        const int64_t head_axes = node_.optional_input(kKey) != nullptr ? 2 : 1;
        Edge* token_axes = builder_.add("Shape", {node_.input(kQuery)}, ShapeParameters{.end = -head_axes});
        Edge* result = spell_.reshape(outputs[0], {token_axes, heads, spell_.size_of(recurrence.values, 3)});
        Edge* no_updates =
            builder_.add("Expand", {builder_.scalar(0, result), spell_.joined({batch_, spell_.size(0)})});
        return {builder_.cast(result, node_.input(kQuery)->facts.type), builder_.transpose(outputs[1], {0, 1, 3, 2}),
                no_updates};
    }

private:
    enum Input : std::uint8_t {
        kQuery,
        kKey,
        kValue,
        kSequenceStarts,
        kDecay,
        kRate,
        kState,
        kLogOfDecayScale,
        kDecayBias,
        kCaptureCount,
        kCaptureSwitch,
    };

    Recurrence separate_operands() {
        const auto heads_of = [&](Input input) {
            Edge* given = spell_.widened(node_.input(input));
            return spell_.reshape(given,
                                  {batch_, spell_.size(-1), spell_.size_of(given, -2), spell_.size_of(given, -1)});
        };
        return {heads_of(kQuery), heads_of(kKey), heads_of(kValue)};
    }

    /// The state is [batch, heads, value size, key size].
    Recurrence packed_operands() {
        Edge* state = node_.input(kState);
        Edge* width = spell_.size_of(node_.input(kQuery), -1);
        Edge* packed = spell_.reshape(spell_.widened(node_.input(kQuery)), {batch_, spell_.size(-1), width});
        Edge* first_value =
            builder_.add("Sub", {width, builder_.add("Mul", {spell_.size_of(state, 1), spell_.size_of(state, 2)})});
        Edge* first_key = builder_.add("Div", {first_value, spell_.size(2)});
        Edge* key_heads = builder_.add("Div", {first_key, spell_.size_of(state, 3)});
        return {spell_.separate_heads(spell_.slice(packed, 2, spell_.size(0), first_key), key_heads),
                spell_.separate_heads(spell_.slice(packed, 2, first_key, first_value), key_heads),
                spell_.separate_heads(spell_.slice(packed, 2, first_value, width), spell_.size_of(state, 1))};
    }

    Edge* normalized(Edge* heads) {
        constexpr double kEpsilon = 1e-12;
        if (!node_.attributes.flag("qk_l2_norm")) {
            return heads;
        }
        Edge* squares =
            builder_.add("ReduceSum", {builder_.add("Mul", {heads, heads}), spell_.size(-1)}, ReduceParameters());
        return builder_.add(
            "Div", {heads, builder_.add("Sqrt", {builder_.add("Add", {squares, builder_.scalar(kEpsilon, heads)})})});
    }

    Edge* decays(Edge* each_head, Edge* heads) {
        const std::string_view activation = node_.attributes.text("gate_activation", "none");
        const bool is_bounded = activation == "sigmoid" || activation == "kda";
        const float lower_bound = node_.attributes.real("gate_lower_bound", -5);
        require(is_bounded || activation == "none" || activation == "softplus" || activation == "qwen",
                "attribute 'gate_activation' cannot be '{}'", activation);
        if (node_.optional_input(kDecay) == nullptr) {
            return nullptr;
        }
        Edge* given = spell_.reshape(spell_.widened(node_.input(kDecay)), {each_head, spell_.size(-1)});
        if (activation == "none") {
            return given;
        }
        const auto for_heads = [&](Input input) {
            return spell_.reshape(spell_.widened(node_.input(input)), {heads, spell_.size(-1)});
        };
        Edge* biased = builder_.add("Add", {given, for_heads(kDecayBias)});
        Edge* scale = builder_.add("Exp", {for_heads(kLogOfDecayScale)});
        if (is_bounded) {
            Edge* share = builder_.add("Sigmoid", {builder_.add("Mul", {biased, scale})});
            return builder_.add("Mul", {share, builder_.scalar(lower_bound, share)});
        }
        return builder_.add("Mul", {builder_.add("Softplus", {biased}), builder_.add("Neg", {scale})});
    }

    Edge* rates(Edge* each_head) {
        const std::string_view activation = node_.attributes.text("beta_activation", "none");
        require(activation == "none" || activation == "sigmoid", "attribute 'beta_activation' cannot be '{}'",
                activation);
        if (node_.optional_input(kRate) == nullptr) {
            return nullptr;
        }
        Edge* given = builder_.reshape(spell_.widened(node_.input(kRate)), each_head);
        return activation == "sigmoid" ? builder_.add("Sigmoid", {given}) : given;
    }

    const SourceNode& node_;
    Builder& builder_;
    SequenceSpeller spell_;
    Edge* batch_ = nullptr;
};

Outputs gated_delta_net(const SourceNode& node, Builder& builder) {
    return DeltaNetSpeller(node, builder).spell();
}

Outputs linear_attention_gate(const SourceNode& node, Builder& builder) {
    SequenceSpeller spell(builder);
    Edge* biased = builder.add("Add", {spell.widened(node.input(0)), node.input(1)});
    Edge* decays = builder.add("Mul", {builder.add("Softplus", {biased}), node.input(2)});
    return {builder.cast(decays, node.input(0)->facts.type),
            node.wants(1) ? builder.add("Sigmoid", {node.input(3)}) : nullptr};
}

Outputs gated_normalization(const SourceNode& node, Builder& builder) {
    const std::string_view activation = node.attributes.text("activation", "silu");
    require(activation == "silu" || activation == "swish" || activation == "sigmoid",
            "attribute 'activation' cannot be '{}'", activation);
    SequenceSpeller spell(builder);
    Edge* data = spell.widened(node.input(0));
    Edge* size = spell.size_of(node.input(1), 0);
    Edge* heads = spell.reshape_last(data, {builder.add("Div", {spell.size_of(data, -1), size}), size});
    heads = spell.standard("RMSNormalization", {heads, spell.widened(node.input(1))},
                           {{"epsilon", node.attributes.real("epsilon", 1e-5F)}});
    Edge* gate = builder.add(activation == "sigmoid" ? "Sigmoid" : "Swish", {spell.widened(node.input(2))});
    Edge* gated = builder.add("Mul", {builder.reshape(heads, builder.add("Shape", {data})), gate});
    return {builder.cast(gated, node.input(0)->facts.type)};
}

}  // namespace

std::vector<Lowering> linear_attention_lowerings() {
    return {
        {"LinearAttention", linear_attention},
        {"LinearAttention", linear_attention, kContribDomain},
        {"GatedDeltaNet", gated_delta_net, kContribDomain},
        {"LinearAttentionGate", linear_attention_gate, kContribDomain},
        {"GatedRMSNorm", gated_normalization, kContribDomain},
    };
}

}  // namespace sardonyx
