// Contrib operators that another optimiser has fused. They are taken apart, for ours to fuse as suits the provider.

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "graph/onnx/lowering/sequence_speller.h"
#include "graph/ops/axes.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/math/unary_functions.h"

namespace sardonyx {
namespace {

Outputs biased_gelu(const SourceNode& node, Builder& builder) {
    Edge* bias = node.op == "BiasGelu" ? node.input(1) : node.optional_input(1);
    Edge* data = bias != nullptr ? builder.add("Add", {node.input(0), bias}) : node.input(0);
    return {
        builder.add("Gelu", {data}, UnaryFunction{node.op == "FastGelu" ? UnaryKind::kGeluTanh : UnaryKind::kGelu})};
}

Outputs quick_gelu(const SourceNode& node, Builder& builder) {
    return {
        builder.add("Swish", {node.input(0)}, UnaryFunction{UnaryKind::kSwish, node.attributes.real("alpha", 1.702F)})};
}

Outputs gated_gelu(const SourceNode& node, Builder& builder) {
    SequenceSpeller spell(builder);
    Edge* sum = builder.add("Add", {node.input(0), node.input(1)});
    Edge* half = builder.add("Div", {spell.size_of(sum, -1), spell.size(2)});
    const std::vector<Edge*> halves =
        builder.add_node("Split", {sum, spell.joined({half, half})}, AlongAxis(-1), 2).outputs();
    return {builder.add("Mul", {halves[0], builder.add("Gelu", {halves[1]})})};
}

Outputs bias_and_skip(const SourceNode& node, Builder& builder) {
    return {builder.add("Add", {builder.add("Add", {node.input(0), node.input(1)}), node.input(2)})};
}

/// An activation that a product may name, and the attributes that its parameters stand for.
struct NamedActivation {
    std::string_view op;
    std::array<std::string_view, 2> parameters;
};

constexpr std::array kNamedActivations{
    NamedActivation{"Relu"},
    NamedActivation{"Tanh"},
    NamedActivation{"Sigmoid"},
    NamedActivation{"Softplus"},
    NamedActivation{"Softsign"},
    NamedActivation{"HardSwish"},
    NamedActivation{"Elu", {"alpha"}},
    NamedActivation{"LeakyRelu", {"alpha"}},
    NamedActivation{"ThresholdedRelu", {"alpha"}},
    NamedActivation{"Selu", {"alpha", "gamma"}},
    NamedActivation{"HardSigmoid", {"alpha", "beta"}},
    NamedActivation{"ScaledTanh", {"alpha", "beta"}},
    NamedActivation{"ParametricSoftplus", {"alpha", "beta"}},
    NamedActivation{"Clip", {"min", "max"}},
};

/// FusedConv lists the parameters in one attribute, and FusedGemm has one for each.
Attributes activation_parameters(const SourceNode& node, const NamedActivation& activation) {
    const std::vector<float> listed =
        node.attributes.has("activation_params") ? node.attributes.reals("activation_params") : std::vector<float>();
    Attributes parameters;
    for (size_t index = 0; index < activation.parameters.size() && !activation.parameters[index].empty(); ++index) {
        const std::string name(activation.parameters[index]);
        if (index < listed.size()) {
            parameters.set(name, listed[index]);
        } else if (node.attributes.has("activation_" + name)) {
            parameters.set(name, node.attributes.real("activation_" + name));
        }
    }
    return parameters;
}

Edge* with_named_activation(const SourceNode& node, Edge* data, Builder& builder) {
    const std::string_view name = node.attributes.text("activation", "");
    if (name.empty()) {
        return data;
    }
    const auto* activation = std::ranges::find(kNamedActivations, name, &NamedActivation::op);
    require(activation != kNamedActivations.end(), "attribute 'activation' cannot be '{}'", name);
    return SequenceSpeller(builder).standard(name, {data}, activation_parameters(node, *activation));
}

Outputs fused_convolution(const SourceNode& node, Builder& builder) {
    Edge* result = SequenceSpeller(builder).standard(
        "Conv", {node.input(0), node.input(1), node.optional_input(2)},
        node.pick({"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}));
    if (Edge* residual = node.optional_input(3)) {
        result = builder.add("Add", {result, residual});
    }
    return {with_named_activation(node, result, builder)};
}

Outputs fused_gemm(const SourceNode& node, Builder& builder) {
    Edge* result =
        SequenceSpeller(builder).standard("Gemm", node.inputs, node.pick({"alpha", "beta", "transA", "transB"}));
    return {with_named_activation(node, result, builder)};
}

/// With `rows_first`, the first axis is that of the rows, and the batch axes follow it.
Edge* rearranged_matrices(Edge* operand, bool rows_first, bool transposed, Builder& builder) {
    if (!rows_first && !transposed) {
        return operand;
    }
    const std::optional<size_t> rank = operand->facts.rank();
    if (!rank) {
        const std::string equation = std::string(rows_first ? "i...j" : "...ij") + (transposed ? "->...ji" : "->...ij");
        return SequenceSpeller(builder).standard("Einsum", {operand}, {{"equation", equation}});
    }
    if (*rank < 2) {
        return operand;
    }
    Integers permutation = axis_range(0, *rank);
    if (rows_first) {
        std::rotate(permutation.begin(), permutation.begin() + 1, permutation.end() - 1);
    }
    if (transposed) {
        std::swap(permutation[*rank - 2], permutation.back());
    }
    return builder.transpose(operand, permutation);
}

Outputs fused_matmul(const SourceNode& node, Builder& builder) {
    const Attributes& attributes = node.attributes;
    Edge* left = rearranged_matrices(node.input(0), attributes.flag("transBatchA"), attributes.flag("transA"), builder);
    Edge* right =
        rearranged_matrices(node.input(1), attributes.flag("transBatchB"), attributes.flag("transB"), builder);
    Edge* product = builder.add("MatMul", {left, right});
    const float alpha = attributes.real("alpha", 1);
    return {alpha == 1 ? product : builder.add("Mul", {product, builder.scalar(alpha, product)})};
}

/// From each row of the first matrix to each row of the second.
Outputs pairwise_distances(const SourceNode& node, Builder& builder) {
    const std::string_view metric = node.attributes.text("metric", "sqeuclidean");
    require(metric == "sqeuclidean" || metric == "euclidean", "attribute 'metric' cannot be '{}'", metric);
    Edge* squares = builder.add("SquaredDistances", {node.input(0), builder.transpose(node.input(1), {1, 0})});
    return {metric == "euclidean" ? builder.add("Sqrt", {squares}) : squares};
}

}  // namespace

std::vector<Lowering> fused_layer_lowerings() {
    return {
        {"Gelu", biased_gelu, kContribDomain},
        {"FastGelu", biased_gelu, kContribDomain},
        {"BiasGelu", biased_gelu, kContribDomain},
        {"QuickGelu", quick_gelu, kContribDomain},
        {"BiasSplitGelu", gated_gelu, kContribDomain},
        {"BiasAdd", bias_and_skip, kContribDomain},
        {"FusedConv", fused_convolution, kContribDomain},
        {"FusedGemm", fused_gemm, kContribDomain},
        {"FusedMatMul", fused_matmul, kContribDomain},
        {"TransposeMatMul", fused_matmul, kContribDomain},
        {"CDist", pairwise_distances, kContribDomain},
    };
}

}  // namespace sardonyx
