// The classification losses, spelled out in gathers and sums.

#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/lowering/math_idioms.h"
#include "graph/ops/math/reductions.h"

namespace sardonyx {
namespace {

Edge* sum_of_all(Edge* terms, Builder& builder) {
    return builder.add("ReduceSum", {terms}, ReduceParameters{.keeps_axes = false});
}

Edge* likelihood_loss(Edge* log_probabilities, const SourceNode& node, Builder& builder) {
    const std::string_view reduction = node.attributes.text("reduction", "mean");
    require(reduction == "none" || reduction == "sum" || reduction == "mean", "attribute 'reduction' cannot be '{}'",
            reduction);
    require(is_integer(node.input(1)->facts.type), "the labels must be integers");
    Edge* labels = builder.cast(node.input(1), ElementType::kInt64);
    Edge* ignored = nullptr;
    if (node.attributes.has("ignore_index")) {
        Edge* index = builder.integers({node.attributes.integer("ignore_index")});
        ignored = builder.add("Equal", {labels, builder.reshape(index, builder.integers({}))});
    }
    const auto unless_ignored = [&](Edge* edge) {
        return ignored != nullptr ? builder.add("Where", {ignored, builder.scalar(0, edge), edge}) : edge;
    };
    labels = unless_ignored(labels);

    Edge* class_axis = builder.integers({1});
    Edge* indices = builder.add("Unsqueeze", {labels, class_axis});
    Edge* picked = builder.add("GatherElements", {log_probabilities, indices}, AlongAxis(1));
    Edge* weights = node.optional_input(2) != nullptr
                        ? builder.add("Gather", {widened_to_float32(node.input(2), builder), labels})
                        : builder.add("Expand", {builder.scalar(1, picked), builder.add("Shape", {labels})});
    Edge* losses = builder.add("Neg", {builder.add("Squeeze", {picked, class_axis})});
    Edge* loss = unless_ignored(builder.add("Mul", {losses, weights}));
    if (reduction != "none") {
        loss = sum_of_all(loss, builder);
    }
    if (reduction == "mean") {
        loss = builder.add("Div", {loss, sum_of_all(unless_ignored(weights), builder)});
    }
    return builder.cast(loss, node.input(0)->facts.type);
}

Outputs negative_log_likelihood(const SourceNode& node, Builder& builder) {
    return {likelihood_loss(widened_to_float32(node.input(0), builder), node, builder)};
}

Outputs softmax_cross_entropy(const SourceNode& node, Builder& builder) {
    Edge* log_probabilities = softmax_along_axis("LogSoftmax", widened_to_float32(node.input(0), builder), 1, builder);
    return {likelihood_loss(log_probabilities, node, builder),
            node.wants(1) ? builder.cast(log_probabilities, node.input(0)->facts.type) : nullptr};
}

}  // namespace

std::vector<Lowering> loss_lowerings() {
    return {
        {"NegativeLogLikelihoodLoss", negative_log_likelihood},
        {"SoftmaxCrossEntropyLoss", softmax_cross_entropy},
    };
}

}  // namespace sardonyx
