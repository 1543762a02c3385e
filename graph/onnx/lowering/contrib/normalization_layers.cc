// The contrib normalisations, as sums and lookups in front of the standard ones.

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/lowering/quantized_forms.h"
#include "graph/onnx/lowering/sequence_speller.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/nn/normalizations.h"
#include "graph/ops/tensor/shapes.h"

namespace sardonyx {
namespace {

constexpr float kTransformerEpsilon = 1e-12F;
constexpr float kGroupEpsilon = 1e-5F;
constexpr int64_t kNormalizationOpset = 23;

Edge* plus_optional(Edge* sum, Edge* term, Builder& builder) {
    return term != nullptr ? builder.add("Add", {sum, builder.cast(term, sum->facts.type)}) : sum;
}

/// RMSNormalization is spelled like LayerNormalization, whose third output is the inverse deviation.
Outputs simplified_normalization(const SourceNode& node, Builder& builder) {
    Outputs outputs = lower({.op = "RMSNormalization",
                             .opset = kNormalizationOpset,
                             .attributes = node.pick({"axis", "epsilon", "stash_type"}),
                             .inputs = {node.input(0), node.input(1)},
                             .wanted_outputs = {true, false, node.wants(1)}},
                            builder);
    outputs.resize(3);
    return {outputs[0], outputs[2]};
}

Outputs skip_normalization(const SourceNode& node, Builder& builder) {
    const bool is_centered = node.op == "SkipLayerNormalization";
    // With the bias first, both sums can move into the epilogue of the product that comes before.
    Edge* biased = plus_optional(node.input(0), node.optional_input(is_centered ? 4 : 3), builder);
    Edge* sum = builder.add("Add", {biased, node.input(1)});
    SourceNode standard{.op = is_centered ? "LayerNormalization" : "RMSNormalization",
                        .opset = kNormalizationOpset,
                        .attributes = {{"epsilon", node.attributes.real("epsilon", kTransformerEpsilon)}},
                        .inputs = {sum, node.input(2)},
                        .wanted_outputs = {true, is_centered && node.wants(1), node.wants(2)}};
    if (is_centered && node.optional_input(3) != nullptr) {
        standard.inputs.push_back(node.input(3));
    }
    Outputs outputs = lower(standard, builder);
    outputs.resize(3);
    if (!is_centered && node.wants(1)) {
        SequenceSpeller spell(builder);
        Edge* rows = spell.slice(builder.add("Shape", {sum}), 0, spell.size(0), spell.size(-1));
        Edge* zero = builder.constant(scalar_tensor(ElementType::kFloat32, 0));
        outputs[1] = builder.add("Expand", {zero, spell.joined({rows, spell.size(1)})});
    }
    outputs.push_back(sum);
    return outputs;
}

Outputs embedding_normalization(const SourceNode& node, Builder& builder) {
    enum Input : std::uint8_t {
        kWords,
        kSegments,
        kWordTable,
        kPositionTable,
        kSegmentTable,
        kGain,
        kShift,
        kMask,
        kPositions
    };
    SequenceSpeller spell(builder);
    Edge* words = node.input(kWords);
    require(words->facts.rank().value_or(2) == 2, "the word ids must have two axes");
    // The quantised form has no positions. It lists a scale for each table, the gain and the shift, then zero points.
    const bool is_quantized = node.op == "QEmbedLayerNormalization";
    const auto real = [&](Edge* edge, Input input) {
        constexpr size_t kToScale = kMask + 1 - kWordTable;
        constexpr size_t kToZeroPoint = kToScale + kMask - kWordTable;
        return is_quantized ? add_dequantization(edge, node.input(input + kToScale),
                                                 node.optional_input(input + kToZeroPoint), builder)
                            : edge;
    };
    const auto look_up = [&](Input table, Edge* ids) {
        return real(builder.add("Gather", {node.input(table), ids}), table);
    };

    const bool lists_positions = !is_quantized && node.optional_input(kPositions) != nullptr;
    Edge* positions = lists_positions ? node.input(kPositions) : spell.range(spell.size_of(words, 1));
    Edge* sum = builder.add("Add", {look_up(kWordTable, words), look_up(kPositionTable, positions)});
    if (Edge* segments = node.optional_input(kSegments)) {
        sum = builder.add("Add", {sum, look_up(kSegmentTable, segments)});
    }
    Edge* result =
        spell.standard("LayerNormalization", {sum, real(node.input(kGain), kGain), real(node.input(kShift), kShift)},
                       {{"epsilon", node.attributes.real("epsilon", kTransformerEpsilon)}});

    Edge* mask = node.optional_input(kMask);
    if (mask == nullptr) {
        Edge* zero = builder.constant(scalar_tensor(ElementType::kInt32, 0));
        return {result, builder.add("Expand", {zero, spell.size_of(words, 0)}), sum};
    }
    Edge* visible = builder.cast(builder.add("Equal", {mask, builder.scalar(1, mask)}), ElementType::kInt32);
    return {result, builder.add("ReduceSum", {visible, spell.size(1)}, ReduceParameters{.keeps_axes = false}), sum};
}

/// For an image whose channels come first.
Edge* normalize_groups(const SourceNode& node, Edge* image, Builder& builder) {
    SequenceSpeller spell(builder);
    Edge* groups = spell.size(count_attribute(node, "groups"));
    Edge* members = builder.add("Div", {spell.size_of(image, 1), groups});
    Edge* grouped = spell.reshape(
        image, {spell.size_of(image, 0), groups, members, spell.size_of(image, 2), spell.size_of(image, 3)});
    Edge* normalized =
        builder.add("LayerNormalization", {grouped},
                    NormalizationParameters{.axis = 2, .epsilon = node.attributes.real("epsilon", kGroupEpsilon)});
    return builder.reshape(normalized, builder.add("Shape", {image}));
}

/// Makes [batch, channels] an image of one pixel, and leaves an image as it is, whether or not the rank is known.
Edge* as_image(Edge* edge, bool channels_last, Builder& builder) {
    SequenceSpeller spell(builder);
    const auto sizes_from = [&](int64_t start, int64_t end) {
        return builder.add("Shape", {edge}, ShapeParameters{.start = start, .end = end});
    };
    Edge* listed = spell.joined({channels_last ? sizes_from(1, -1) : sizes_from(2, 4), builder.integers({1, 1})});
    Edge* plane = spell.slice(listed, 0, spell.size(0), spell.size(2));
    return channels_last ? spell.reshape(edge, {sizes_from(0, 1), plane, spell.size_of(edge, -1)})
                         : spell.reshape(edge, {sizes_from(0, 2), plane});
}

Outputs group_norm(const SourceNode& node, Builder& builder) {
    enum Input : std::uint8_t { kImage, kGain, kShift, kSkip, kBias };
    const int64_t activation = node.attributes.integer("activation");
    require(activation == 0 || activation == 1, "attribute 'activation' cannot be {}", activation);
    require(node.input(kImage)->facts.rank().value_or(4) == 4, "the input must have four axes");
    SequenceSpeller spell(builder);
    const bool channels_last = node.attributes.flag("channels_last", true);
    const auto along_channels = [&](Edge* edge) {
        return channels_last || edge == nullptr ? edge : spell.unsqueeze(edge, {-2, -1});
    };

    Edge* sum = spell.widened(node.input(kImage));
    if (node.op == "SkipGroupNorm") {
        Edge* skip = as_image(node.input(kSkip), channels_last, builder);
        sum = plus_optional(plus_optional(sum, along_channels(node.optional_input(kBias)), builder), skip, builder);
    }
    Edge* result =
        channels_last
            ? builder.transpose(normalize_groups(node, builder.transpose(sum, {0, 3, 1, 2}), builder), {0, 2, 3, 1})
            : normalize_groups(node, sum, builder);
    result = builder.add("Mul", {result, builder.cast(along_channels(node.input(kGain)), result->facts.type)});
    result = plus_optional(result, along_channels(node.input(kShift)), builder);
    const ElementType type = node.input(kImage)->facts.type;
    return {builder.cast(activation == 1 ? builder.add("Swish", {result}) : result, type),
            node.wants(1) ? builder.cast(sum, type) : nullptr};
}

}  // namespace

std::vector<Lowering> contrib_normalization_lowerings() {
    return {
        {"SimplifiedLayerNormalization", simplified_normalization},
        {"SimplifiedLayerNormalization", simplified_normalization, kContribDomain},
        {"SkipLayerNormalization", skip_normalization, kContribDomain},
        {"SkipSimplifiedLayerNormalization", skip_normalization, kContribDomain},
        {"EmbedLayerNormalization", embedding_normalization, kContribDomain},
        {"QEmbedLayerNormalization", embedding_normalization, kContribDomain},
        {"GroupNorm", group_norm, kContribDomain},
        {"SkipGroupNorm", group_norm, kContribDomain},
    };
}

}  // namespace sardonyx
