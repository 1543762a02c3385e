// Moves constant scales and shifts into the weights before them. BatchNormalization arrives as such a pair.
// The arithmetic on the weights is left to constant folding.

#include <algorithm>
#include <cmath>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/matmul.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

/// Whether a constant is a scalar or varies along one axis alone, counted from the end, and leaves `result`'s shape.
bool varies_only_along(const Edge* constant, const Edge* result, size_t axis_from_end) {
    const std::span<const int64_t> shape = constant->constant().shape();
    if (!result->facts.shape || shape.size() > result->facts.shape->size()) {
        return false;
    }
    for (size_t from_end = 1; from_end <= shape.size(); ++from_end) {
        const int64_t size = shape[shape.size() - from_end];
        if (size != 1 && (from_end != axis_from_end || result->facts.dim(-static_cast<int64_t>(from_end)) != size)) {
            return false;
        }
    }
    return true;
}

/// A huge scale could overflow the weights, and a huge shift is there to round what it is added to.
bool is_moderate(const Edge* constant, bool inverted = false) {
    constexpr double kLimit = 1e6;
    const auto is_within_limit = [&](double value) { return std::abs(inverted ? 1 / value : value) < kLimit; };
    return is_float(constant->facts.type) && std::ranges::all_of(to_doubles(constant->constant()), is_within_limit);
}

/// Weights of 16 bits would lose accuracy.
bool is_safe_scale(const Match& match) {
    return bit_width(match["scale"]->facts.type) >= 32 && is_moderate(match["scale"], match.root().is("Div"));
}

/// True of a constant, and of what an earlier rewrite computes from constants.
bool is_fixed(const Edge* edge) {
    if (edge == nullptr || edge->is_constant()) {
        return true;
    }
    const Node* producer = edge->producer();
    return producer != nullptr &&
           std::ranges::all_of(producer->inputs(), [](const Edge* input) { return !input || input->is_constant(); });
}

bool is_per_channel(const Edge* constant, const Edge* result) {
    return result->facts.shape && varies_only_along(constant, result, result->facts.shape->size() - 1);
}

Edge* as_vector(Edge* constant, Builder& builder) {
    return builder.constant(
        reshaped(constant->constant(), {static_cast<int64_t>(constant->constant().element_count())}));
}

/// A constant with a scalar or an element for each of `weights`' slices along its first axis.
Edge* along_first_axis(Edge* constant, const Edge* weights, Builder& builder) {
    Shape shape(*weights->facts.rank(), 1);
    shape[0] = static_cast<int64_t>(constant->constant().element_count());
    return builder.constant(reshaped(constant->constant(), shape));
}

Pattern scaled(const Pattern& result) {
    return either({result * constant("scale"), result / constant("scale")});
}

Rule scale_after_conv() {
    return {scaled(op("Conv").as("conv")),
            [](const Match& match) {
                const Node& conv = match.node("conv");
                return conv.input(1)->is_constant() && is_fixed(conv.input(kBiasInput)) &&
                       is_per_channel(match["scale"], conv.output()) && is_safe_scale(match);
            },
            [](const Match& match, Builder& builder) {
                const Node& conv = match.node("conv");
                const std::string_view scaling = match.root().op().name;
                Edge* weights =
                    builder.add(scaling, {conv.input(1), along_first_axis(match["scale"], conv.input(1), builder)});
                Edge* bias = conv.input(kBiasInput);
                if (bias != nullptr) {
                    bias = builder.add(scaling, {bias, as_vector(match["scale"], builder)});
                }
                return builder.add_like(conv, {conv.input(0), weights, bias}).output();
            }};
}

Rule shift_after_conv() {
    return {op("Conv").as("conv") + constant("shift"),
            [](const Match& match) {
                const Node& conv = match.node("conv");
                return is_fixed(conv.input(kBiasInput)) && is_per_channel(match["shift"], conv.output()) &&
                       conv.output()->facts.dim(1).is_constant();
            },
            [](const Match& match, Builder& builder) {
                const Node& conv = match.node("conv");
                Edge* shift = as_vector(match["shift"], builder);
                Edge* bias =
                    conv.input(kBiasInput) != nullptr
                        ? builder.add("Add", {conv.input(kBiasInput), shift})
                        : builder.add("Expand", {shift, builder.integers({conv.output()->facts.dim(1).value()})});
                return builder.add_like(conv, {conv.input(0), conv.input(1), bias}).output();
            }};
}

/// Whether the scale is the same in every row of the product, which a Transpose may have come after.
bool scales_columns(const Match& match) {
    const Edge* transposed = match["transposed"];
    if (transposed == nullptr) {
        return varies_only_along(match["scale"], match["product"], 1);
    }
    const std::optional<size_t> rank = transposed->facts.rank();
    if (!rank || rank != match["product"]->facts.rank()) {
        return false;
    }
    const Shape permutation = permutation_of(*transposed->producer(), *rank);
    const auto columns = std::ranges::find(permutation, static_cast<int64_t>(*rank) - 1) - permutation.begin();
    return varies_only_along(match["scale"], transposed, *rank - static_cast<size_t>(columns)) &&
           transposed->facts.dim(columns) == match["product"]->facts.dim(-1);
}

Rule scale_after_matmul() {
    const Pattern product = op("MatMul", {any("x"), constant("weights")}).as("product");
    const Pattern biased = either({product + constant("bias"), product});
    return {scaled(either({biased, op("Transpose", {biased}).as("transposed")})),
            [](const Match& match) {
                // Shared weights would have to be stored twice.
                return match["weights"]->facts.rank() == 2 && match["weights"]->uses().size() == 1 &&
                       scales_columns(match) && is_safe_scale(match);
            },
            [](const Match& match, Builder& builder) {
                const std::string_view scaling = match.root().op().name;
                const Node& matmul = match.node("product");
                Edge* scale = matmul_parameters(matmul).transposes_weights
                                  ? along_first_axis(match["scale"], match["weights"], builder)
                                  : as_vector(match["scale"], builder);
                Edge* result =
                    builder.add_like(matmul, {match["x"], builder.add(scaling, {match["weights"], scale})}).output();
                if (Edge* bias = match["bias"]) {
                    result =
                        builder.add("Add", {result, builder.add(scaling, {bias, as_vector(match["scale"], builder)})});
                }
                return match["transposed"] != nullptr ? builder.add_like(match.node("transposed"), {result}).output()
                                                      : result;
            }};
}

Rule shift_after_matmul_bias() {
    return {(op("MatMul").as("product") + constant("bias")) + constant("shift"),
            [](const Match& match) {
                return is_moderate(match["bias"]) && varies_only_along(match["bias"], match["product"], 1) &&
                       varies_only_along(match["shift"], match["product"], 1);
            },
            [](const Match& match, Builder& builder) {
                return builder.add("Add", {match["product"], builder.add("Add", {match["bias"], match["shift"]})});
            }};
}

}  // namespace

bool fold_scales_into_weights(Graph& graph, Tally& tally) {
    const std::vector<NamedRule> rules{
        {"conv_scale", scale_after_conv()},
        {"conv_shift", shift_after_conv()},
        {"matmul_scale", scale_after_matmul()},
        {"matmul_shift", shift_after_matmul_bias()},
    };
    return rewrite(graph, rules, tally);
}

}  // namespace sardonyx
