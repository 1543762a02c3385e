#include "graph/onnx/lowering/attention_description.h"

#include "core/fail.h"

namespace sardonyx {
namespace {

Edge* add_attention_node(const AttentionDescription& description, Builder& builder) {
    using enum attention_input::Index;
    const ElementType own_type = description.queries->facts.type;
    const bool has_one_type = description.keys->facts.type == own_type && description.values->facts.type == own_type;
    const auto as_data = [&](Edge* edge) {
        return edge != nullptr ? builder.cast(edge, has_one_type ? own_type : ElementType::kFloat32) : nullptr;
    };
    std::vector<Edge*> inputs(kPastKeys);
    inputs[kQueries] = as_data(description.queries);
    inputs[kKeys] = description.keys;
    inputs[kValues] = description.values;
    inputs[kMask] = description.mask;
    inputs[kBias] = as_data(description.bias);
    inputs[kFirstPositions] = description.parameters.window.is_bounded() ? description.first_positions : nullptr;
    inputs[kKeyBounds] = description.key_bounds;
    inputs[kSinks] = as_data(description.sinks);
    return builder.cast(builder.add(kAttention, inputs, description.parameters), own_type);
}

}  // namespace

AttentionOutputs add_attention(const AttentionDescription& description, Builder& builder) {
    bool needs_plain_operators =
        description.softmax_type || description.modify_scores || description.modify_probabilities;
    for (const Edge* operand : {description.queries, description.keys, description.values}) {
        const bool are_codes = description.has_coded_cache && operand != description.queries;
        require((is_float(operand->facts.type) || are_codes) && operand->facts.rank().value_or(4) == 4,
                "queries, keys and values must be floats with four axes, not {}", to_string(operand->facts));
        needs_plain_operators |= operand->facts.type == ElementType::kFloat64;
    }
    for (const Edge* mask : {description.mask, description.bias}) {
        if (mask != nullptr && mask->facts.rank().value_or(4) > 4) {
            fail(ErrorCode::kInvalidArgument, "the mask {} has more than four axes", to_string(mask->facts));
        }
    }
    // Once the scores are in memory, the result is one product away, unless hidden keys must be kept out of that.
    if (needs_plain_operators || (description.wanted_scores && !description.may_hide_keys())) {
        return spell_out_attention(description, builder);
    }
    return {add_attention_node(description, builder),
            description.wanted_scores ? spell_out_attention(description, builder).scores : nullptr};
}

AttentionDescription describe_attention(const Node& node) {
    using enum attention_input::Index;
    return {.parameters = node.parameters.as<AttentionParameters>(),
            .queries = node.input(kQueries),
            .keys = node.input(kKeys),
            .values = node.input(kValues),
            .mask = node.input(kMask),
            .bias = node.input(kBias),
            .first_positions = node.input(kFirstPositions),
            .key_bounds = node.input(kKeyBounds),
            .sinks = node.input(kSinks)};
}

}  // namespace sardonyx
