#include "graph/onnx/lowering/ml/scores.h"

#include <array>
#include <limits>
#include <numbers>

#include "core/fail.h"
#include "graph/ops/axes.h"
#include "graph/ops/math/reductions.h"

namespace sardonyx::ml {
namespace {

/// Scores of zero take no part, and stay zero unless all are.
Edge* softmax_of_nonzero(Edge* scores, Builder& builder) {
    constexpr double kLargestZero = 1e-7;
    Edge* is_zero = builder.add("LessOrEqual", {builder.add("Abs", {scores}), builder.scalar(kLargestZero, scores)});
    Edge* excluded = builder.scalar(std::numeric_limits<float>::lowest(), scores);
    return add_standard("Softmax", {builder.add("Where", {is_zero, excluded, scores})}, {}, builder);
}

/// sqrt(2) * erfinv(2p - 1), by Winitzki's approximation. It is good to 0.2%, and other engines use it too.
Edge* probit(Edge* probabilities, Builder& builder) {
    constexpr double kShape = 0.147;
    const auto number = [&](double value) { return builder.scalar(value, probabilities); };
    const auto times = [&](Edge* left, Edge* right) { return builder.add("Mul", {left, right}); };
    const auto minus = [&](Edge* left, Edge* right) { return builder.add("Sub", {left, right}); };

    Edge* x = minus(times(probabilities, number(2)), number(1));
    Edge* logarithm = builder.add("Log", {times(minus(number(1), x), builder.add("Add", {x, number(1)}))});
    Edge* middle = builder.add("Add", {times(logarithm, number(0.5)), number(2 / (std::numbers::pi * kShape))});
    Edge* root = builder.add("Sqrt", {minus(times(middle, middle), times(logarithm, number(1 / kShape)))});
    return times(times(builder.add("Sign", {x}), number(std::numbers::sqrt2)),
                 builder.add("Sqrt", {minus(root, middle)}));
}

}  // namespace

Edge* add_standard(std::string_view op, std::vector<Edge*> inputs, Attributes attributes, Builder& builder) {
    constexpr int64_t kOpset = 21;
    const SourceNode node{.op = op,
                          .opset = kOpset,
                          .attributes = std::move(attributes),
                          .inputs = std::move(inputs),
                          .wanted_outputs = {true}};
    return lower(node, builder).front();
}

PostTransform post_transform_of(const Attributes& attributes) {
    constexpr std::array<std::string_view, 5> kNames{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};
    const std::string_view name = attributes.text("post_transform", "NONE");
    const auto* found = std::ranges::find(kNames, name);
    require(found != kNames.end(), "there is no post_transform '{}'", name);
    return static_cast<PostTransform>(found - kNames.begin());
}

Edge* feature_rows(const SourceNode& node, ElementType type, Builder& builder) {
    Edge* features = builder.cast(node.input(0), type);
    return features->facts.rank() == 2 ? features : builder.add("Flatten", {features}, AlongAxis(-1));
}

Edge* transformed(Edge* scores, PostTransform transform, Builder& builder) {
    switch (transform) {
        case PostTransform::kSoftmax:
            return add_standard("Softmax", {scores}, {}, builder);
        case PostTransform::kLogistic:
            return builder.add("Sigmoid", {scores});
        case PostTransform::kSoftmaxZero:
            return softmax_of_nonzero(scores, builder);
        case PostTransform::kProbit:
            return probit(scores, builder);
        case PostTransform::kNone:
            break;
    }
    return scores;
}

LoneScore meaning_under(PostTransform transform, LoneScore untransformed) {
    if (transform == PostTransform::kNone) {
        return untransformed;
    }
    return transform == PostTransform::kProbit ? LoneScore::kProbability : LoneScore::kMargin;
}

Edge* both_classes(Edge* score, LoneScore meaning, Builder& builder) {
    Edge* other = meaning == LoneScore::kMargin ? builder.add("Neg", {score})
                                                : builder.add("Sub", {builder.scalar(1, score), score});
    return builder.add("Concat", {other, score}, AlongAxis(1));
}

Edge* best_class(Edge* scores, Builder& builder) {
    return builder.add("ArgMax", {scores}, ArgExtremeParameters{.axis = 1, .keeps_axis = false});
}

Outputs classified(Edge* labels, Edge* scores, PostTransform transform, Builder& builder) {
    Edge* results = transformed(scores, transform, builder);
    // The other transforms keep the order, and may round scores that differ to one number.
    Edge* ranked = transform == PostTransform::kSoftmaxZero ? results : scores;
    return {pick(labels, best_class(ranked, builder), builder), builder.cast(results, ElementType::kFloat32)};
}

Edge* pick(Edge* data, Edge* positions, Builder& builder) {
    return add_standard("Gather", {data, positions}, {{"axis", -1}}, builder);
}

}  // namespace sardonyx::ml
