// Lets a convolution or a matrix product add a bias and a residual and apply an activation while its result is still
// in registers or in cache. Each rule absorbs one node.

#include "core/tensor/tensor_elements.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/product_edits.h"

namespace sardonyx {
namespace {

constexpr BinaryStep kResidual{BinaryKind::kAdd, kEpilogueInput};
constexpr BinaryStep kGate{BinaryKind::kMultiply, kEpilogueInput};

Pattern product_of(std::string_view name) {
    return any_variant_of(name).as("product");
}

bool can_append(const Match& match, const ElementwiseStep& step, const Target& target) {
    const Node& product = match.node("product");
    const bool has_room = !std::holds_alternative<BinaryStep>(step) ||
                          (product.input(kEpilogueInput) == nullptr && match["operand"] != match["product"]);
    return has_room && product_form(product).admits_epilogue() &&
           target.wants_program(product.op().name, epilogue_with(product, step));
}

/// The axis of a product's result that has an element for each column or filter, counted from the end.
std::optional<int64_t> column_axis_of(const Node& product) {
    const std::optional<size_t> rank = product.input(kWeightsInput)->facts.rank();
    if (product.is("Conv")) {
        return rank ? std::optional(1 - static_cast<int64_t>(*rank)) : std::nullopt;
    }
    return product_form(product).has_blocks() || rank >= 2 ? std::optional<int64_t>(-1) : std::nullopt;
}

bool is_column_bias(const Match& match) {
    const Node& node = match.node("product");
    const ProductForm& form = product_form(node);
    const bool has_room = form.admits_epilogue() && form.epilogue.empty() && node.input(kBiasInput) == nullptr;
    const std::optional<int64_t> axis = column_axis_of(node);
    const Facts& bias = match["bias"]->facts;
    const Facts& result = match["product"]->facts;
    return has_room && axis && bias.rank() >= static_cast<size_t>(-*axis) && bias.rank() <= result.rank() &&
           bias.dim(*axis) == result.dim(*axis) && product(*bias.shape) == result.dim(*axis);
}

/// A float convolution has taken its bias before this pass. One of codes shows it only once its scales are fused.
Rule bias(std::string_view name) {
    return {product_of(name) + constant("bias"), is_column_bias, [](const Match& match, Builder& builder) {
                const Node& product = match.node("product");
                const Tensor& given = match["bias"]->constant();
                Edge* vector = builder.constant(reshaped(given, {static_cast<int64_t>(given.element_count())}));
                return builder.add_like(product, inputs_with(product, kBiasInput, vector)).output();
            }};
}

Rule residual(std::string_view name, const Target& target) {
    return {product_of(name) + any("operand"),
            [&target](const Match& match) { return can_append(match, kResidual, target); },
            [](const Match& match, Builder& builder) {
                return add_with_step(match.node("product"), kResidual, match["operand"], builder);
            }};
}

/// A block of ConvNeXt turns its product back into an image before it adds the residual. That is transposed instead.
Rule residual_after_transpose(const Target& target) {
    return {op("Transpose", {product_of("MatMul")}).as("transposed") + any("operand"),
            [&target](const Match& match) {
                const std::optional<Dims>& shape = match["transposed"]->facts.shape;
                return shape && shape == match["operand"]->facts.shape && match["operand"] != match["transposed"] &&
                       can_append(match, kResidual, target);
            },
            [](const Match& match, Builder& builder) {
                const Node& transpose = match.node("transposed");
                const Shape permutation = permutation_of(transpose, *transpose.output()->facts.rank());
                Integers inverse(permutation.size());
                for (size_t axis = 0; axis < permutation.size(); ++axis) {
                    inverse[permutation[axis]] = static_cast<int64_t>(axis);
                }
                Edge* operand = builder.transpose(match["operand"], inverse);
                Edge* sum = add_with_step(match.node("product"), kResidual, operand, builder);
                return builder.add_like(transpose, {sum}).output();
            }};
}

/// The activated half of a gated MLP takes the other half.
Rule gate(const Target& target) {
    return {product_of("MatMul") * any("operand"),
            [&target](const Match& match) {
                const std::optional<Dims>& shape = match["product"]->facts.shape;
                return !product_form(match.node("product")).epilogue.empty() && shape &&
                       shape == match["operand"]->facts.shape && can_append(match, kGate, target);
            },
            [](const Match& match, Builder& builder) {
                return add_with_step(match.node("product"), kGate, match["operand"], builder);
            }};
}

Rule activation(std::string_view name, const Target& target) {
    std::vector<Pattern> alternatives{op("Clip", {product_of(name), scalar("min"), scalar("max")})};
    for (const std::string_view function :
         {"Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid", "HardSwish", "Swish", "Gelu"}) {
        alternatives.push_back(op(function, {product_of(name)}));
    }
    return {either(alternatives),
            [&target](const Match& match) {
                const std::optional<UnaryFunction> function = unary_function(match.root());
                return function && can_append(match, *function, target);
            },
            [](const Match& match, Builder& builder) {
                return add_with_step(match.node("product"), unary_function(match.root()).value(), nullptr, builder);
            }};
}

}  // namespace

void fuse_biases(Graph& graph, const Target& target, Tally& tally) {
    rewrite(graph, {{"matmul_bias", fusion(target, "MatMul", bias("MatMul"))}}, tally);
}

void fuse_epilogues(Graph& graph, const Target& target, Tally& tally) {
    const std::vector<NamedRule> rules{
        {"matmul_bias", fusion(target, "MatMul", bias("MatMul"))},
        {"matmul_residual", fusion(target, "MatMul", residual("MatMul", target))},
        {"transposed_residual", fusion(target, "MatMul", residual_after_transpose(target))},
        {"matmul_activation", fusion(target, "MatMul", activation("MatMul", target))},
        {"matmul_gate", fusion(target, "MatMul", gate(target))},
        {"conv_bias", fusion(target, "Conv", bias("Conv"))},
        {"conv_residual", fusion(target, "Conv", residual("Conv", target))},
        {"conv_activation", fusion(target, "Conv", activation("Conv", target))},
    };
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
