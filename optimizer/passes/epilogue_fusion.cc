// Lets a convolution or a matrix product add a bias and a residual and apply an activation while its result is still
// in registers or in cache. Each rule absorbs one node.

#include "core/tensor_elements.h"
#include "graph/ops/epilogue.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

struct ProductKind {
    std::string_view plain;
    std::string_view fused;

    [[nodiscard]] Pattern pattern() const { return either({op(plain), op(fused)}).as("product"); }
};

constexpr ProductKind kConv{"Conv", "FusedConv"};
constexpr ProductKind kMatMul{"MatMul", "FusedMatMul"};

bool has_activation(const Node& product) {
    return product.attributes.has(kActivationAttribute);
}

/// Whether the product can still take an input at `index`. The order is bias, residual, activation.
bool has_room_at(const Match& match, size_t index) {
    const Node& product = match.node("product");
    return product.inputs().size() <= index && !has_activation(product) && match["addend"] != match["product"];
}

Edge* with_input(const ProductKind& kind, const Node& product, size_t index, Edge* input, Builder& builder) {
    std::vector<Edge*> inputs = product.inputs();
    inputs.resize(index);
    inputs.push_back(input);
    return builder.add(kind.fused, inputs, product.attributes);
}

bool is_column_bias(const Match& match) {
    const Facts& bias = match["addend"]->facts;
    const Facts& result = match["product"]->facts;
    return match.node("product").input(1)->facts.rank() >= 2 && bias.rank() >= 1 && bias.rank() <= result.rank() &&
           bias.dim(-1) == result.dim(-1) && product(*bias.shape) == result.dim(-1);
}

Rule matmul_bias() {
    return {kMatMul.pattern() + constant("addend"),
            [](const Match& match) { return has_room_at(match, kBiasInput) && is_column_bias(match); },
            [](const Match& match, Builder& builder) {
                const Tensor& bias = match["addend"]->constant();
                Edge* vector = builder.constant(reshaped(bias, {bias.shape().back()}));
                return with_input(kMatMul, match.node("product"), kBiasInput, vector, builder);
            }};
}

Rule residual(const ProductKind& kind) {
    return {kind.pattern() + any("addend"), [](const Match& match) { return has_room_at(match, kResidualInput); },
            [&kind](const Match& match, Builder& builder) {
                return with_input(kind, match.node("product"), kResidualInput, match["addend"], builder);
            }};
}

Edge* with_activation(const ProductKind& kind, const Match& match, Builder& builder) {
    Attributes own = match.root().attributes;
    if (match.root().is("Clip")) {
        own = {{"min", static_cast<float>(match.number("min"))}, {"max", static_cast<float>(match.number("max"))}};
    }
    const Node& product = match.node("product");
    Attributes attributes = product.attributes;
    attributes.set(std::string(kActivationAttribute), std::string(match.root().op().name));
    for (const auto& [name, value] : own.entries()) {
        attributes.set(std::string(kActivationPrefix) + name, value);
    }
    return builder.add(kind.fused, product.inputs(), attributes);
}

Rule activation(const ProductKind& kind, const Target& target) {
    std::vector<Pattern> alternatives{op("Clip", {kind.pattern(), scalar("min"), scalar("max")})};
    for (const std::string_view name :
         {"Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Swish", "Gelu"}) {
        alternatives.push_back(op(name, {kind.pattern()}));
    }
    return {either(alternatives),
            [&target](const Match& match) {
                return !has_activation(match.node("product")) && target.has_epilogue(match.root().op().name);
            },
            [&kind](const Match& match, Builder& builder) { return with_activation(kind, match, builder); }};
}

}  // namespace

void fuse_epilogues(Graph& graph, const Target& target, Tally& tally) {
    const std::vector<NamedRule> rules{
        {"matmul_bias", fusion(target, kMatMul.fused, matmul_bias())},
        {"matmul_residual", fusion(target, kMatMul.fused, residual(kMatMul))},
        {"matmul_activation", fusion(target, kMatMul.fused, activation(kMatMul, target))},
        {"conv_residual", fusion(target, kConv.fused, residual(kConv))},
        {"conv_activation", fusion(target, kConv.fused, activation(kConv, target))},
    };
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
