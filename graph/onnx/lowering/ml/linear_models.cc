// Linear models and support vector machines. Their weights become constants of ordinary products.

#include "core/fail.h"
#include "graph/onnx/lowering/ml/attribute_lists.h"
#include "graph/onnx/lowering/ml/scores.h"
#include "graph/ops/ml/predictors.h"
#include "graph/ops/products/matmul.h"

namespace sardonyx {
namespace ml {
namespace {

constexpr ElementType kFloat = ElementType::kFloat32;

/// The named list as a matrix of `rows` rows.
Edge* matrix_in(const SourceNode& node, std::string_view name, int64_t rows, Builder& builder) {
    const std::vector<double> numbers = numbers_in(node.attributes, {name});
    const int64_t count = std::ssize(numbers);
    require(rows > 0 && count > 0 && count % rows == 0, "the {} elements of '{}' do not make {} rows", count, name,
            rows);
    return constant_of(numbers, kFloat, {rows, count / rows}, builder);
}

Edge* vector_in(const SourceNode& node, std::string_view name, int64_t length, Builder& builder) {
    const std::vector<double> numbers = numbers_in(node.attributes, {name});
    require(std::ssize(numbers) == length, "'{}' has {} elements, but must have {}", name, numbers.size(), length);
    return constant_of(numbers, kFloat, {length}, builder);
}

/// The dot product of each row with each of the vectors.
Edge* dot_products(Edge* rows, Edge* vectors, Builder& builder) {
    return builder.add("MatMul", {rows, vectors}, MatMulParameters{.transposes_weights = true});
}

Edge* linear_scores(const SourceNode& node, int64_t count, Builder& builder) {
    Edge* rows = feature_rows(node, kFloat, builder);
    Edge* scores = dot_products(rows, matrix_in(node, "coefficients", count, builder), builder);
    if (!find_list(node.attributes, {"intercepts"})) {
        return scores;
    }
    return builder.add("Add", {scores, vector_in(node, "intercepts", count, builder)});
}

Edge* class_labels(const SourceNode& node, Builder& builder) {
    return builder.constant(required_list(node.attributes, {"classlabels_strings", "classlabels_ints"}));
}

Outputs linear_regressor(const SourceNode& node, Builder& builder) {
    const int64_t targets = node.attributes.integer("targets", 1);
    return {transformed(linear_scores(node, targets, builder), post_transform_of(node.attributes), builder)};
}

Outputs linear_classifier(const SourceNode& node, Builder& builder) {
    Edge* labels = class_labels(node, builder);
    const int64_t classes = labels->facts.dim(0).value();
    const PostTransform transform = post_transform_of(node.attributes);
    const Dim features = node.input(0)->facts.dim(-1);
    const bool has_one_row = numbers_in(node.attributes, {"intercepts"}).size() == 1 ||
                             features == std::ssize(node.attributes.reals("coefficients"));
    const bool is_lone = classes == 2 && has_one_row;
    Edge* scores = linear_scores(node, is_lone ? 1 : classes, builder);
    if (is_lone) {
        scores = both_classes(scores, meaning_under(transform, LoneScore::kMargin), builder);
    }
    return classified(labels, scores, transform, builder);
}

/// The kernel function of each row with each of `count` support vectors.
Edge* kernel_values(const SourceNode& node, int64_t count, Builder& builder) {
    Edge* rows = feature_rows(node, kFloat, builder);
    Edge* vectors = matrix_in(node, "support_vectors", count, builder);
    const std::string_view kind = node.attributes.text("kernel_type", "LINEAR");
    if (kind == "LINEAR") {
        return dot_products(rows, vectors, builder);
    }
    std::vector<double> parameters = numbers_in(node.attributes, {"kernel_params"});
    require(parameters.empty() || parameters.size() == 3, "kernel_params must list gamma, coef0 and degree");
    parameters.resize(3);
    const double gamma = parameters[0];
    if (kind == "RBF") {
        Edge* distances = builder.add("SquaredDistances", {rows, builder.transpose(vectors, {1, 0})});
        return builder.add("Exp", {builder.add("Mul", {distances, builder.scalar(-gamma, rows)})});
    }
    Edge* scaled = builder.add("Mul", {dot_products(rows, vectors, builder), builder.scalar(gamma, rows)});
    Edge* shifted = builder.add("Add", {scaled, builder.scalar(parameters[1], rows)});
    if (kind == "POLY") {
        return builder.add("Pow", {shifted, builder.scalar(parameters[2], rows)});
    }
    require(kind == "SIGMOID", "there is no kernel_type '{}'", kind);
    return builder.add("Tanh", {shifted});
}

/// Coefficients times inputs, plus the one element of `rho`.
Edge* svm_scores(const SourceNode& node, Edge* inputs, int64_t count, Builder& builder) {
    Edge* products = dot_products(inputs, matrix_in(node, "coefficients", count, builder), builder);
    const std::vector<double> rho = numbers_in(node.attributes, {"rho"});
    require(!rho.empty(), "attribute 'rho' is missing or empty");
    return builder.add("Add", {products, builder.scalar(rho.front(), products)});
}

Outputs svm_regressor(const SourceNode& node, Builder& builder) {
    const int64_t count = node.attributes.integer("n_supports", 0);
    Edge* inputs = count != 0 ? kernel_values(node, count, builder) : feature_rows(node, kFloat, builder);
    Edge* score = svm_scores(node, inputs, 1, builder);
    if (node.attributes.flag("one_class")) {
        Edge* is_inside = builder.add("Greater", {score, builder.scalar(0, score)});
        score = builder.add("Where", {is_inside, builder.scalar(1, score), builder.scalar(-1, score)});
    }
    return {transformed(score, post_transform_of(node.attributes), builder)};
}

int64_t pair_count(int64_t classes) {
    return classes * (classes - 1) / 2;
}

/// Platt scaling gives each pair of classes a probability, and coupling those gives each class one.
Edge* class_probabilities(const SourceNode& node, Edge* decisions, int64_t classes, Builder& builder) {
    constexpr double kLeastProbability = 1e-7;
    const int64_t pairs = pair_count(classes);
    Edge* scaled = builder.add("Mul", {decisions, vector_in(node, "prob_a", pairs, builder)});
    Edge* logits = builder.add("Neg", {builder.add("Add", {scaled, vector_in(node, "prob_b", pairs, builder)})});
    Edge* pairwise = builder.add("Clip", {builder.add("Sigmoid", {logits}), builder.scalar(kLeastProbability, logits),
                                          builder.scalar(1 - kLeastProbability, logits)});
    return builder.add("CouplePairs", {pairwise}, CouplePairsParameters{classes});
}

int64_t support_vector_count(const SourceNode& node, const Integers& class_sizes) {
    const int64_t limit = std::ssize(node.attributes.reals("coefficients"));
    int64_t count = 0;
    for (const int64_t size : class_sizes) {
        require(size >= 0 && size <= limit - count, "vectors_per_class lists {} vectors, with {} coefficients left",
                size, limit - count);
        count += size;
    }
    return count;
}

Outputs svm_classifier(const SourceNode& node, Builder& builder) {
    Edge* labels = class_labels(node, builder);
    const int64_t classes = labels->facts.dim(0).value();
    const PostTransform transform = post_transform_of(node.attributes);
    const Integers class_sizes = integers_in(node.attributes, "vectors_per_class");
    const int64_t count = support_vector_count(node, class_sizes);
    if (count == 0) {
        return classified(labels, svm_scores(node, feature_rows(node, kFloat, builder), classes, builder), transform,
                          builder);
    }

    require(std::ssize(class_sizes) == classes, "vectors_per_class has {} elements for {} classes", class_sizes.size(),
            classes);
    const int64_t pairs = pair_count(classes);
    const std::vector<Edge*> inputs{kernel_values(node, count, builder),
                                    matrix_in(node, "coefficients", classes - 1, builder),
                                    vector_in(node, "rho", pairs, builder)};
    const Outputs votes = builder.add_node("VoteInPairs", inputs, VoteInPairsParameters{class_sizes}, 2).outputs();
    Edge* scores = votes[1];
    if (find_list(node.attributes, {"prob_a"})) {
        scores = class_probabilities(node, scores, classes, builder);
    } else if (classes == 2) {
        scores = both_classes(scores, meaning_under(transform, LoneScore::kMargin), builder);
    }
    // As in LIBSVM, the votes decide, even against the probabilities.
    return {pick(labels, votes[0], builder), transformed(scores, transform, builder)};
}

}  // namespace
}  // namespace ml

std::vector<Lowering> ml_linear_model_lowerings() {
    return {
        {"LinearClassifier", ml::linear_classifier, kMlDomain},
        {"LinearRegressor", ml::linear_regressor, kMlDomain},
        {"SVMClassifier", ml::svm_classifier, kMlDomain},
        {"SVMRegressor", ml::svm_regressor, kMlDomain},
    };
}

}  // namespace sardonyx
