// Rotary embedding and causal convolution, in their standard and contrib forms.

#include <algorithm>
#include <array>
#include <limits>

#include "core/fail.h"
#include "graph/onnx/lowering/rank_choice.h"
#include "graph/onnx/lowering/sequence_speller.h"
#include "graph/ops/nn/decoding.h"
#include "graph/ops/tensor/shapes.h"

namespace sardonyx {
namespace {

/// The tables of MRotaryEmbedding as [batch, tokens, pairs]. Each pair takes one of a token's three positions.
Edge* multimodal_table(const SourceNode& node, size_t table, Builder& builder) {
    constexpr int64_t kStreams = 3;
    constexpr int64_t kMaxPairs = 1 << 20;
    const Integers& sections = node.attributes.integers("mrope_section");
    const int64_t layout = node.attributes.integer("mrope_layout", 0);
    const auto is_count = [](int64_t pairs) { return pairs >= 0 && pairs <= kMaxPairs; };
    require(sections.size() == kStreams && std::ranges::all_of(sections, is_count),
            "attribute 'mrope_section' must be three counts");
    require(layout == 0 || layout == 1, "attribute 'mrope_layout' must be 0 or 1, not {}", layout);
    Integers streams(sections[0] + sections[1] + sections[2]);
    for (int64_t pair = 0; pair < std::ssize(streams); ++pair) {
        const int64_t in_sections = (pair >= sections[0] ? 1 : 0) + (pair >= sections[0] + sections[1] ? 1 : 0);
        const int64_t in_turn = pair / kStreams < sections[pair % kStreams] ? pair % kStreams : 0;
        streams[pair] = layout == 0 ? in_sections : in_turn;
    }
    SequenceSpeller spell(builder);
    Edge* positions = node.input(1);
    require(positions->facts.rank().value_or(3) == 3, "the positions must have three axes");
    Edge* pairs = spell.size(std::ssize(streams));
    Edge* rows = builder.transpose(builder.add("Gather", {positions, builder.integers(streams)}), {1, 2, 0});
    Edge* numbers = spell.reshape(node.input(table), {spell.size_of(node.input(table), 0), pairs});
    Edge* picked = builder.add("GatherElements", {numbers, spell.reshape(rows, {spell.size(-1), pairs})}, AlongAxis(0));
    picked = builder.reshape(picked, builder.add("Shape", {rows}));
    const float scale = node.attributes.real("scale", 1);
    return scale != 1 ? builder.add("Mul", {picked, builder.scalar(scale, picked)}) : picked;
}

/// The cosines, the sines and the positions, as RotatePairs takes them.
std::array<Edge*, 3> rotary_angles(const SourceNode& node, Builder& builder) {
    if (node.op == "MRotaryEmbedding") {
        return {multimodal_table(node, 2, builder), multimodal_table(node, 3, builder), nullptr};
    }
    const auto as_positions = [&](Edge* edge) {
        return edge != nullptr ? builder.cast(edge, ElementType::kInt64) : edge;
    };
    if (node.domain != kContribDomain) {
        return {node.input(1), node.input(2), as_positions(node.optional_input(3))};
    }
    // The schema does not say what the scale applies to, and ONNX Runtime applies it to nothing.
    if (const float scale = node.attributes.real("scale", 1); scale != 1) {
        fail(ErrorCode::kNotImplemented, "attribute 'scale' must be 1, not {}", scale);
    }
    return {node.input(2), node.input(3), as_positions(node.input(1))};
}

Outputs rotary_embedding(const SourceNode& node, Builder& builder) {
    SequenceSpeller spell(builder);
    const bool is_contrib = node.domain == kContribDomain;
    const bool counts_heads = node.attributes.integer("num_heads", 0) != 0;
    if (lacks_rank(node, 0) && (counts_heads || is_contrib)) {
        return lower_for_each_rank(node, 0, {3, 4}, builder);
    }
    Edge* data = node.input(0);
    const auto [cosines, sines, positions] = rotary_angles(node, builder);
    RopeParameters rope{.interleaved = node.attributes.flag("interleaved"),
                        .width = node.attributes.integer("rotary_embedding_dim", 0)};

    if (data->facts.rank().value_or(4) == 4) {
        return {builder.add("RotatePairs", {data, cosines, sines, positions}, rope)};
    }
    // The contrib operators may leave the size of a head to their tables.
    Edge* heads = counts_heads || !is_contrib
                      ? spell.size(count_attribute(node, "num_heads"))
                      : builder.add("Div", {spell.size_of(data, 2),
                                            builder.add("Mul", {spell.size_of(cosines, -1), spell.size(2)})});
    rope.token_axis = 1;
    Edge* rotated = builder.add("RotatePairs", {spell.separate_heads(data, heads), cosines, sines, positions}, rope);
    return {builder.reshape(rotated, builder.add("Shape", {data}))};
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

Outputs contrib_causal_convolution(const SourceNode& node, Builder& builder) {
    refuse_unless_default(node, {{"ndim", 1},
                                 {"state_window", 0},
                                 {"state_update_capacity", 0},
                                 {"state_channels_last", -1},
                                 {"state_length", 0},
                                 {"input_channel_offset", 0},
                                 {"input_channels", 0}});
    if (!node.attributes.flag("channels_last")) {
        return causal_convolution(node, builder);
    }
    SequenceSpeller spell(builder);
    Edge* channels = spell.size_of(node.input(1), 0);
    SourceNode transposed = node;
    for (const size_t input : {0, 3}) {
        if (Edge* given = node.optional_input(input)) {
            Edge* flat = spell.reshape(given, {spell.size_of(given, 0), spell.size_of(given, 1), channels});
            transposed.inputs[input] = builder.transpose(flat, {0, 2, 1});
        }
    }
    Outputs outputs = causal_convolution(transposed, builder);
    Edge* channel_axes = builder.add("Shape", {node.input(0)}, ShapeParameters{.start = 2});
    for (Edge*& output : outputs) {
        output = spell.reshape_last(builder.transpose(output, {0, 2, 1}), {channel_axes});
    }
    return outputs;
}

}  // namespace

std::vector<Lowering> decoder_layer_lowerings() {
    return {
        {"RotaryEmbedding", rotary_embedding},
        {"RotaryEmbedding", rotary_embedding, kContribDomain},
        {"MRotaryEmbedding", rotary_embedding, kContribDomain},
        {"CausalConvWithState", causal_convolution},
        {"CausalConvWithState", contrib_causal_convolution, kContribDomain},
    };
}

}  // namespace sardonyx
