// The standard Attention and FlexAttention, as descriptions of the one attention.

#include <fmt/format.h>

#include "core/fail.h"
#include "graph/onnx/lowering/attention_description.h"
#include "graph/onnx/lowering/rank_choice.h"
#include "graph/onnx/lowering/sequence_speller.h"

namespace sardonyx {
namespace {

enum Input : std::uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kValidLengths };

constexpr size_t kScoresOutput = 3;
constexpr std::string_view kPreviewDomain = "ai.onnx.preview";

/// The attributes that both operators have.
AttentionDescription scale_and_precision(const SourceNode& node) {
    AttentionDescription description;
    if (node.attributes.has("scale")) {
        description.parameters.scale = node.attributes.real("scale");
    }
    if (node.attributes.has("softmax_precision")) {
        description.softmax_type = element_type_from_number(node.attributes.integer("softmax_precision"));
        require(is_float(*description.softmax_type), "attribute 'softmax_precision' must name a type of floats");
    }
    return description;
}

int64_t window_size(const SourceNode& node, std::string_view name) {
    const int64_t size = node.attributes.integer(name, -1);
    require(size >= -1, "attribute '{}' cannot be {}", name, size);
    return size == -1 ? KeyWindow::kUnbounded : std::min(size, KeyWindow::kUnbounded);
}

/// Applies the subgraph in the named attribute. It is empty if the node has none.
std::function<Edge*(Edge*)> modifier(const SourceNode& node, std::string_view name, Builder& builder) {
    if (std::ranges::find(node.subgraph_names, name) == node.subgraph_names.end()) {
        return nullptr;
    }
    return [&node, name, &builder](Edge* scores) {
        const Subgraph body = node.import_subgraph(name, {scores->facts.without_symbols()});
        require(body.graph->outputs().size() == 1, "the subgraph '{}' must have one output", name);
        std::vector<Edge*> inputs{scores};
        inputs.insert(inputs.end(), body.captures.begin(), body.captures.end());
        return builder.cast(builder.add_copy_of(*body.graph, inputs).front(), scores->facts.type);
    };
}

Outputs flex_attention(const SourceNode& node, Builder& builder) {
    AttentionDescription description = scale_and_precision(node);
    description.queries = node.input(kQuery);
    description.keys = node.input(kKey);
    description.values = node.input(kValue);
    description.modify_scores = modifier(node, "score_mod", builder);
    description.modify_probabilities = modifier(node, "prob_mod", builder);
    return {add_attention(description, builder).result};
}

}  // namespace

Outputs lower_attention(const SourceNode& node, Builder& builder) {
    if (lacks_rank(node, kQuery) && node.attributes.has("q_num_heads") && node.attributes.has("kv_num_heads")) {
        return lower_for_each_rank(node, kQuery, {3, 4}, builder);
    }
    SequenceSpeller spell(builder);
    const bool has_merged_heads = node.input(kQuery)->facts.rank() == 3;
    const auto heads_of = [&](Input input, std::string_view count) {
        Edge* operand = node.input(input);
        if (has_merged_heads) {
            return spell.split_heads(operand, count_attribute(node, count));
        }
        if (node.attributes.integer(count, 0) != 0) {
            const int64_t heads = count_attribute(node, count);
            require(!differ(operand->facts.dim(1), heads), "attribute '{}' is {}, but input {} is {}", count, heads,
                    static_cast<int>(input), to_string(operand->facts));
        }
        return operand;
    };

    AttentionDescription description = scale_and_precision(node);
    const ElementType type = node.input(kQuery)->facts.type;
    if (description.softmax_type == type ||
        (description.softmax_type == ElementType::kFloat32 && type != ElementType::kFloat64)) {
        description.softmax_type.reset();  // The default is at least as precise.
    }
    description.queries = heads_of(kQuery, "q_num_heads");
    description.keys = heads_of(kKey, "kv_num_heads");
    description.values = heads_of(kValue, "kv_num_heads");
    if (node.optional_input(kPastKey) != nullptr || node.optional_input(kPastValue) != nullptr) {
        description.keys = spell.joined({node.input(kPastKey), description.keys}, 2);
        description.values = spell.joined({node.input(kPastValue), description.values}, 2);
        description.first_positions = spell.size_of(node.input(kPastKey), 2);
    }
    AttentionParameters& parameters = description.parameters;
    parameters.softcap = node.attributes.real("softcap", 0);
    parameters.window = {window_size(node, "left_window_size"), window_size(node, "right_window_size")};
    if (node.attributes.flag("is_causal")) {
        parameters.window.ahead = 0;
    }
    if (Edge* mask = node.optional_input(kMask)) {
        (mask->facts.type == ElementType::kBool ? description.mask : description.bias) = mask;
        parameters.mask_length = node.opset >= 24 ? MaskLength::kMayBeShort : MaskLength::kExact;
    }
    if (Edge* lengths = node.optional_input(kValidLengths)) {
        require(description.first_positions == nullptr, "nonpad_kv_seqlen cannot be given together with a past");
        description.key_bounds = spell.reshape(spell.as_sizes(lengths), {spell.size_of(description.queries, 0)});
        // The queries are the last valid tokens of their entry.
        description.first_positions =
            builder.add("Sub", {description.key_bounds, spell.size_of(description.queries, 2)});
    }

    const int64_t stage = node.attributes.integer("qk_matmul_output_mode", 0);
    require(stage >= 0 && stage <= static_cast<int64_t>(ScoreStage::kProbabilities),
            "attribute 'qk_matmul_output_mode' cannot be {}", stage);
    if (node.wants(kScoresOutput)) {
        description.wanted_scores = static_cast<ScoreStage>(stage);
    }
    const auto [result, scores] = add_attention(description, builder);
    return {has_merged_heads ? spell.merge_heads(result) : result, description.keys, description.values, scores};
}

std::vector<Lowering> flex_attention_lowerings() {
    return {{"FlexAttention", flex_attention, kPreviewDomain}};
}

}  // namespace sardonyx
