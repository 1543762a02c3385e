// Lets a convolution or a matrix product add a bias and a residual and apply an activation while its result is still
// in registers or in cache. Each rule absorbs one node.

#include "core/tensor/tensor_elements.h"
#include "graph/ops/math/epilogue.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

struct ProductKind {
    std::string_view plain;
    std::string_view fused;
    std::vector<std::string_view> quantized;

    [[nodiscard]] Pattern pattern() const {
        std::vector alternatives{op(plain), op(fused)};
        for (const std::string_view name : quantized) {
            alternatives.push_back(op(name));
        }
        return either(alternatives).as("product");
    }

    Edge* add(const Node& product, std::vector<Edge*> inputs, Attributes attributes, Builder& builder) const {
        return builder.add(product.is(plain) ? fused : product.op().name, std::move(inputs), std::move(attributes));
    }
};

/// Whether nothing but a gate can follow what the product does already.
bool has_activation(const Node& product) {
    return product.op().internal &&
           (product.attributes.has(kActivationAttribute) || product.attributes.has(kGatedAttribute));
}

/// Whether the product can still take an input at `index`. The order is bias, residual, activation.
bool has_room_at(const Match& match, size_t index) {
    const Node& product = match.node("product");
    return product.input(index) == nullptr && product.input(kResidualInput) == nullptr && !has_activation(product) &&
           match["addend"] != match["product"];
}

std::vector<Edge*> inputs_with(const Node& product, size_t index, Edge* input) {
    std::vector<Edge*> inputs = product.inputs();
    inputs.resize(std::max(inputs.size(), index + 1));
    inputs[index] = input;
    return inputs;
}

Edge* with_input(const ProductKind& kind, const Node& product, size_t index, Edge* input, Builder& builder) {
    return kind.add(product, inputs_with(product, index, input), product.attributes, builder);
}

bool is_column_bias(const Match& match) {
    const Facts& bias = match["addend"]->facts;
    const Facts& result = match["product"]->facts;
    const Node& node = match.node("product");
    return (node.is("FusedBlockMatMul") || node.input(1)->facts.rank() >= 2) && bias.rank() >= 1 &&
           bias.rank() <= result.rank() && bias.dim(-1) == result.dim(-1) && product(*bias.shape) == result.dim(-1);
}

Rule matmul_bias(const ProductKind& kind) {
    return {kind.pattern() + constant("addend"),
            [](const Match& match) { return has_room_at(match, kBiasInput) && is_column_bias(match); },
            [&kind](const Match& match, Builder& builder) {
                const Tensor& bias = match["addend"]->constant();
                Edge* vector = builder.constant(reshaped(bias, {bias.shape().back()}));
                return with_input(kind, match.node("product"), kBiasInput, vector, builder);
            }};
}

Rule residual(const ProductKind& kind) {
    return {kind.pattern() + any("addend"), [](const Match& match) { return has_room_at(match, kResidualInput); },
            [&kind](const Match& match, Builder& builder) {
                return with_input(kind, match.node("product"), kResidualInput, match["addend"], builder);
            }};
}

/// The activated half of a gated MLP takes the other half.
Rule gate(const ProductKind& kind, const Target& target) {
    return {kind.pattern() * any("gate"),
            [&target](const Match& match) {
                const Node& product = match.node("product");
                const std::optional<Dims>& shape = match["product"]->facts.shape;
                return target.has_epilogue("Mul") && has_activation(product) &&
                       product.input(kResidualInput) == nullptr && match["gate"] != match["product"] && shape &&
                       shape == match["gate"]->facts.shape;
            },
            [&kind](const Match& match, Builder& builder) {
                const Node& product = match.node("product");
                Attributes attributes = product.attributes;
                attributes.set(std::string(kGatedAttribute), int64_t{1});
                return kind.add(product, inputs_with(product, kResidualInput, match["gate"]), attributes, builder);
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
    return kind.add(product, product.inputs(), attributes, builder);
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
    const ProductKind conv{"Conv", "FusedConv", {"FusedQuantizedConv"}};
    const ProductKind matmul{"MatMul", "FusedMatMul", {"FusedQuantizedMatMul", "FusedBlockMatMul"}};
    const std::vector<NamedRule> rules{
        {"matmul_bias", fusion(target, matmul.fused, matmul_bias(matmul))},
        {"matmul_residual", fusion(target, matmul.fused, residual(matmul))},
        {"matmul_activation", fusion(target, matmul.fused, activation(matmul, target))},
        {"matmul_gate", fusion(target, matmul.fused, gate(matmul, target))},
        {"conv_residual", fusion(target, conv.fused, residual(conv))},
        {"conv_activation", fusion(target, conv.fused, activation(conv, target))},
    };
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
