#pragma once

#include "graph/onnx/lowering/lowering.h"

// What classifiers and regressors share: rows of features go in, and a matrix of scores becomes their outputs. The
// specification says little of classifiers with a single score, so those follow what converters mean by them.

namespace sardonyx::ml {

/// In the order in which TreeEnsemble numbers them.
enum class PostTransform : std::uint8_t { kNone, kSoftmax, kLogistic, kSoftmaxZero, kProbit };

/// What the lone score of a binary classifier means, and so what its other class gets.
enum class LoneScore : std::uint8_t { kProbability, kMargin };

/// Adds an operator as a file would, so that it takes every type that its schema does.
Edge* add_standard(std::string_view op, std::vector<Edge*> inputs, Attributes attributes, Builder& builder);

/// The attribute `post_transform`, where it is a name.
PostTransform post_transform_of(const Attributes& attributes);

/// The first input as a matrix of the given type. A vector is one row.
Edge* feature_rows(const SourceNode& node, ElementType type, Builder& builder);

Edge* transformed(Edge* scores, PostTransform transform, Builder& builder);

/// A transform takes margins or, as the probit does, probabilities. `untransformed` holds where there is none.
LoneScore meaning_under(PostTransform transform, LoneScore untransformed);

/// Turns the one column of a binary classifier into one for each class.
Edge* both_classes(Edge* score, LoneScore meaning, Builder& builder);

/// For each row, the column with the highest score. The first wins a tie.
Edge* best_class(Edge* scores, Builder& builder);

/// A classifier's outputs: the label of each row's likeliest class, and the transformed scores.
Outputs classified(Edge* labels, Edge* scores, PostTransform transform, Builder& builder);

/// A Gather along the last axis of numbers or strings.
Edge* pick(Edge* data, Edge* positions, Builder& builder);

}  // namespace sardonyx::ml
