// Scaled dot-product attention: first its core, then the scales that exporters put on the queries and keys.

#include <cmath>

#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

constexpr std::string_view kAttention = "ScaledDotProductAttention";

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
           !match.root().attributes.flag("transpose_right");
}

Rule attention_core() {
    const Pattern scores = op("MatMul", {any("query"), any("keys")}).as("scores");
    const Pattern logits = either({scaled(scores), scores});
    const Pattern probabilities = op("Softmax", {either({logits + any("mask"), logits})}).as("probabilities");
    const Pattern guarded = op("Where", {op("IsNaN", {probabilities}), number(0), probabilities}).as("guarded");
    return {op("MatMul", {either({guarded, probabilities}), any("values")}), is_attention,
            [](const Match& match, Builder& builder) {
                return builder.add(kAttention, {match["query"], match["keys"], match["values"], match["mask"]},
                                   {{"scale", static_cast<float>(scale_of(match))},
                                    {"zero_nan", match["guarded"] != nullptr ? 1 : 0}});
            }};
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

}  // namespace

void fuse_attention(Graph& graph, const Target& target, Tally& tally) {
    const std::vector<NamedRule> rules{
        {"attention", fusion(target, kAttention, attention_core())},
        {"query_scale", scaled_input(0)},
        {"key_scale", scaled_input(1)},
    };
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
