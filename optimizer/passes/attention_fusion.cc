// Scaled dot-product attention: first its core, then the scales that exporters put on the queries and keys, and
// the copies that they make of shared heads.

#include <cmath>

#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

constexpr std::string_view kAttention = "ScaledDotProductAttention";
constexpr std::string_view kGroupedAttention = "GroupedAttention";

Pattern scaled(const Pattern& values) {
    return either({values * scalar("factor"), values / scalar("divisor")});
}

double scale_of(const Match& match) {
    return match.number("factor", 1) / match.number("divisor", 1);
}

bool has_ordinary_scale(const Match& match) {
    return std::isnormal(static_cast<float>(scale_of(match)));
}

bool is_attention(const Match& match) {
    for (const std::string_view name : {"query", "keys", "values"}) {
        if (match[name]->facts.rank().value_or(0) < 2) {
            return false;
        }
    }
    const int64_t axis = match.node("probabilities").attributes.integer("axis", -1);
    const bool along_keys = axis == -1 || match["probabilities"]->facts.rank() == static_cast<size_t>(axis) + 1;
    return along_keys && has_ordinary_scale(match) && !match.node("scores").attributes.flag("transpose_right") &&
           !match.node("product").attributes.flag("transpose_right");
}

Pattern logits() {
    const Pattern scores = op("MatMul", {any("query"), any("keys")}).as("scores");
    return either({scaled(scores), scores});
}

Edge* fused_attention(const Match& match, Builder& builder) {
    return builder.add(kAttention, {match["query"], match["keys"], match["values"], match["mask"]},
                       {{"scale", static_cast<float>(scale_of(match))},
                        {"zero_nan", match["guarded"] != nullptr ? 1 : 0},
                        {"skips_hidden", match["hidden"] != nullptr ? 1 : 0}});
}

Rule attention_core() {
    const Pattern probabilities = op("Softmax", {either({logits() + any("mask"), logits()})}).as("probabilities");
    const Pattern guarded = op("Where", {op("IsNaN", {probabilities}), number(0), probabilities}).as("guarded");
    return {op("MatMul", {either({guarded, probabilities}), any("values")}).as("product"), is_attention,
            fused_attention};
}

/// Only the attention operators are spelled so, and in them `hidden` is where the mask is minus infinity.
Rule attention_to_visible_keys() {
    const Pattern masked = op("Where", {any("hidden"), any("mask"), logits() + any("mask")});
    const Pattern product = op("MatMul", {op("Softmax", {masked}).as("probabilities"), any("values")}).as("product");
    return {op("SkipHiddenValues", {product, any("probabilities"), any("values"), any("hidden")}), is_attention,
            fused_attention};
}

/// Takes a scale off the input at `index`, the queries or the keys.
Rule scaled_input(size_t index) {
    std::vector<Pattern> unmasked{any("query"), any("keys"), any("values")};
    unmasked[index] = scaled(any("unscaled"));
    std::vector<Pattern> masked = unmasked;
    masked.push_back(any("mask"));
    return {either({op(kAttention, masked), op(kAttention, unmasked)}), has_ordinary_scale,
            [index](const Match& match, Builder& builder) {
                std::vector<Edge*> inputs = match.root().inputs();
                inputs[index] = match["unscaled"];
                Attributes attributes = match.root().attributes;
                attributes.set("scale", static_cast<float>(attributes.real("scale") * scale_of(match)));
                return builder.add(kAttention, inputs, attributes);
            }};
}

/// How often a Reshape of an Expand of an Unsqueeze repeats each head of [batch, heads, tokens, size], if it does so.
std::optional<int64_t> repetitions(const Node& reshape) {
    const Node& expand = *reshape.input(0)->producer();
    const Node& unsqueeze = *expand.input(0)->producer();
    const Facts& heads = unsqueeze.input(0)->facts;
    const Facts& copies = expand.output()->facts;
    const Facts& merged = reshape.output()->facts;
    const double axis = unsqueeze.input(1)->facts.single_number().value_or(0);
    const Dim group = copies.dim(2);
    if ((axis != 2 && axis != -3) || merged.rank() != 4 || heads.rank() != 4 || !group.is_constant() ||
        group.value() < 1 || copies.shape != Dims{heads.dim(0), heads.dim(1), group, heads.dim(2), heads.dim(3)}) {
        return std::nullopt;
    }
    // A size of zero could copy another, so the result's facts may say less than the sizes that are asked for.
    const Dims asked = reshape.input(1)->facts.symbolic_elements().value_or(Dims(4));
    const Dims wanted{heads.dim(0), heads.dim(1) * group, heads.dim(2), heads.dim(3)};
    for (size_t index = 0; index < wanted.size(); ++index) {
        if (asked[index] != wanted[index] && asked[index] != -1 &&
            merged.dim(static_cast<int64_t>(index)) != wanted[index]) {
            return std::nullopt;
        }
    }
    return group.value();
}

Pattern repeated_heads(std::string_view source, std::string_view axes, std::string_view copies,
                       std::string_view sizes) {
    return op("Reshape", {op("Expand", {op("Unsqueeze", {any(source), constant(axes)}), any(copies)}), any(sizes)});
}

bool has_shared_heads(const Match& match) {
    const Attributes& order = match.node("transposed").attributes;
    const std::optional<int64_t> group = repetitions(match.node("repeated_keys"));
    const Dim shared_heads = match["keys"]->facts.dim(1);
    return order.has("perm") && order.integers("perm") == Integers{0, 1, 3, 2} && group &&
           group == repetitions(match.node("repeated_values")) && shared_heads.is_constant() &&
           shared_heads == match["values"]->facts.dim(1) && match["query"]->facts.rank() == 4 &&
           match["query"]->facts.dim(1) == shared_heads * *group &&
           (match["mask"] == nullptr || match["mask"]->facts.rank().value_or(5) <= 4);
}

Rule shared_heads() {
    const Pattern keys = repeated_heads("keys", "key_axes", "key_copies", "key_sizes").as("repeated_keys");
    const Pattern values = repeated_heads("values", "value_axes", "value_copies", "value_sizes").as("repeated_values");
    const Pattern transposed = op("Transpose", {keys}).as("transposed");
    return {either({op(kAttention, {any("query"), transposed, values, any("mask")}),
                    op(kAttention, {any("query"), transposed, values})}),
            has_shared_heads,
            [](const Match& match, Builder& builder) {
                Attributes attributes = match.root().attributes;
                attributes.set("group", repetitions(match.node("repeated_keys")).value());
                return builder.add(kGroupedAttention, {match["query"], match["keys"], match["values"], match["mask"]},
                                   attributes);
            },
            true};
}

}  // namespace

void fuse_attention(Graph& graph, const Target& target, Tally& tally) {
    const std::vector<NamedRule> rules{
        {"attention", fusion(target, kAttention, attention_core())},
        {"attention", fusion(target, kAttention, attention_to_visible_keys())},
        {"query_scale", scaled_input(0)},
        {"key_scale", scaled_input(1)},
        {"shared_heads", fusion(target, kGroupedAttention, shared_heads())},
    };
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
