// The three tree ensembles. Each becomes `TreeScores`, and standard operators for what follows the trees.

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "graph/onnx/lowering/ml/attribute_lists.h"
#include "graph/onnx/lowering/ml/forest_formats.h"
#include "graph/onnx/lowering/ml/scores.h"

namespace sardonyx {
namespace ml {
namespace {

/// In the order in which TreeEnsemble numbers them.
constexpr std::array<std::string_view, 4> kAggregates{"AVERAGE", "SUM", "MIN", "MAX"};

/// float64 if the features or the thresholds are, and otherwise float32.
ElementType comparison_type(const SourceNode& node) {
    const auto is_double = [&](std::string_view name) {
        return node.attributes.has(name) && node.attributes.tensor(name).type() == ElementType::kFloat64;
    };
    const bool needs_double = node.input(0)->facts.type == ElementType::kFloat64 ||
                              is_double("nodes_values_as_tensor") || is_double("nodes_splits");
    return needs_double ? ElementType::kFloat64 : ElementType::kFloat32;
}

Edge* tree_scores(const SourceNode& node, TreeLists forest, std::string_view aggregate, Builder& builder) {
    require(std::ranges::find(kAggregates, aggregate) != kAggregates.end(), "there is no aggregate_function '{}'",
            aggregate);
    const auto trees = static_cast<double>(forest.roots.size());
    if (aggregate == "MIN" || aggregate == "MAX") {
        forest.aggregate = aggregate == "MIN" ? Aggregate::kMin : Aggregate::kMax;
    }
    Edge* scores = builder.add("TreeScores", {feature_rows(node, comparison_type(node), builder)}, std::move(forest));
    return aggregate == "AVERAGE" ? builder.add("Div", {scores, builder.scalar(trees, scores)}) : scores;
}

std::vector<double> base_values_of(const SourceNode& node) {
    return numbers_in(node.attributes, {"base_values", "base_values_as_tensor"});
}

Edge* with_base_values(Edge* scores, const std::vector<double>& base, int64_t targets, Builder& builder) {
    if (base.empty()) {
        return scores;
    }
    // skl2onnx writes one zero for all the classes of a booster that starts from nothing.
    require(std::ssize(base) == targets || base.size() == 1, "there are {} base values for {} targets", base.size(),
            targets);
    return builder.add("Add", {scores, constant_of(base, scores->facts.type, {std::ssize(base)}, builder)});
}

Outputs tree_ensemble(const SourceNode& node, Builder& builder) {
    const int64_t aggregate = node.attributes.integer("aggregate_function", 1);
    const int64_t transform = node.attributes.integer("post_transform", 0);
    require(aggregate >= 0 && aggregate < std::ssize(kAggregates), "there is no aggregate_function {}", aggregate);
    require(transform >= 0 && transform <= static_cast<int64_t>(PostTransform::kProbit),
            "there is no post_transform {}", transform);
    TreeLists forest = read_splits_and_leaves(node.attributes, comparison_type(node));
    Edge* scores = tree_scores(node, std::move(forest), kAggregates[aggregate], builder);
    scores = transformed(scores, static_cast<PostTransform>(transform), builder);
    return {builder.cast(scores, node.input(0)->facts.type)};
}

Outputs tree_regressor(const SourceNode& node, Builder& builder) {
    const int64_t targets = node.attributes.integer("n_targets");
    TreeLists forest = read_numbered_nodes(node.attributes, "target", comparison_type(node), targets);
    Edge* scores = tree_scores(node, std::move(forest), node.attributes.text("aggregate_function", "SUM"), builder);
    scores = with_base_values(scores, base_values_of(node), targets, builder);
    scores = transformed(scores, post_transform_of(node.attributes), builder);
    return {builder.cast(scores, ElementType::kFloat32)};
}

bool gets_every_vote(const SourceNode& node, int64_t class_index) {
    const Integers voted = integers_in(node.attributes, "class_ids");
    return !voted.empty() && std::ranges::count(voted, class_index) == std::ssize(voted);
}

/// Forests vote with probabilities and boosted trees with margins. Without a transform, only a negative weight tells
/// them apart.
LoneScore meaning_of_votes(const SourceNode& node) {
    const std::vector<double> weights = numbers_in(node.attributes, {"class_weights", "class_weights_as_tensor"});
    return std::ranges::any_of(weights, [](double weight) { return weight < 0; }) ? LoneScore::kMargin
                                                                                  : LoneScore::kProbability;
}

/// Converters write a binary classifier with votes for one class only, and they are the score of the second.
Outputs tree_classifier(const SourceNode& node, Builder& builder) {
    Edge* labels = builder.constant(required_list(node.attributes, {"classlabels_strings", "classlabels_int64s"}));
    const int64_t classes = labels->facts.dim(0).value();
    const bool has_one_column = classes == 2 && gets_every_vote(node, 0);
    const int64_t targets = has_one_column ? 1 : classes;
    std::vector<double> base = base_values_of(node);
    if (classes == 2 && (base.size() == 1 || base.size() == 2)) {
        base.resize(targets);
    }
    TreeLists forest = read_numbered_nodes(node.attributes, "class", comparison_type(node), targets);
    Edge* scores = with_base_values(tree_scores(node, std::move(forest), "SUM", builder), base, targets, builder);

    const PostTransform transform = post_transform_of(node.attributes);
    const LoneScore meaning = meaning_under(transform, meaning_of_votes(node));
    Outputs outputs =
        classified(labels, has_one_column ? both_classes(scores, meaning, builder) : scores, transform, builder);
    if (classes == 2 && gets_every_vote(node, 1) && meaning == LoneScore::kProbability) {
        // The first class has no votes to compare with, so its probability is what the second leaves.
        Edge* second = pick(scores, builder.integers({1}), builder);
        outputs.front() = pick(labels, best_class(both_classes(second, meaning, builder), builder), builder);
    }
    return outputs;
}

}  // namespace
}  // namespace ml

std::vector<Lowering> ml_tree_lowerings() {
    return {
        {"TreeEnsemble", ml::tree_ensemble, kMlDomain},
        {"TreeEnsembleClassifier", ml::tree_classifier, kMlDomain},
        {"TreeEnsembleRegressor", ml::tree_regressor, kMlDomain},
    };
}

}  // namespace sardonyx
