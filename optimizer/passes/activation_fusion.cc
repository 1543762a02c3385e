// Activations that exporters spell out.

#include <numbers>

#include "graph/ops/math/unary_functions.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

/// The product of three factors, however it is bracketed.
Pattern product_of(const Pattern& first, const Pattern& second, const Pattern& third) {
    return either({(first * second) * third, (first * third) * second, (second * third) * first});
}

Rule activation(const Target& target, std::string_view name, const Pattern& pattern, const Parameters& parameters = {},
                std::function<bool(const Match&)> condition = nullptr) {
    const auto replace = [=](const Match& match, Builder& builder) {
        return builder.add(name, {match["x"]}, parameters);
    };
    return fusion(target, name, {pattern, std::move(condition), replace});
}

bool gates_like_hard_swish(const Match& match) {
    return unary_function(match.node("gate")) == UnaryFunction{UnaryKind::kHardSigmoid, 1.0F / 6, 0.5F};
}

}  // namespace

void fuse_gelu(Graph& graph, const Target& target, Tally& tally) {
    const Pattern x = any("x");
    const Pattern erf = op("Erf", {either({x / number(std::numbers::sqrt2), x * number(1 / std::numbers::sqrt2)})});

    const Pattern cube = either({op("Pow", {x, number(3)}), (x * x) * x});
    const Pattern root_of_two_over_pi = number(std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
    const Pattern cubic = either({root_of_two_over_pi * (x + number(0.044715) * cube),
                                  product_of(root_of_two_over_pi, x, number(1) + product_of(number(0.044715), x, x))});

    const std::vector<NamedRule> rules{
        {"erf_gelu", activation(target, "Gelu", product_of(x, number(0.5), erf + number(1)))},
        {"tanh_gelu", activation(target, "Gelu", product_of(x, number(0.5), op("Tanh", {cubic}) + number(1)),
                                 UnaryFunction{UnaryKind::kGeluTanh})},
    };
    rewrite(graph, rules, tally);
}

void fuse_activations(Graph& graph, const Target& target, Tally& tally) {
    const Pattern x = any("x");
    const Pattern clipped = op("Clip", {x + number(3), number(0), number(6)});
    const Rule swish{
        x * op("Sigmoid", {either({x * scalar("alpha"), x})}), nullptr, [](const Match& match, Builder& builder) {
            return builder.add("Swish", {match["x"]},
                               UnaryFunction{UnaryKind::kSwish, static_cast<float>(match.number("alpha", 1))});
        }};
    const std::vector<NamedRule> rules{
        {"swish", fusion(target, "Swish", swish)},
        {"gated_hard_swish",
         activation(target, "HardSwish", x * op("HardSigmoid", {x}).as("gate"), {}, gates_like_hard_swish)},
        {"clipped_hard_swish",
         activation(target, "HardSwish", either({(x * clipped) / number(6), x * (clipped / number(6))}))},
    };
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
