#pragma once

#include "graph/onnx/normalizer.h"

// What classifiers and regressors share: rows of features go in, and a matrix of scores becomes their outputs. The
// specification says little of models with a single score, so those follow ONNX Runtime, which converters write for.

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

/// Of the transforms, only the probit applies to a single column.
Edge* transformed(Edge* scores, int64_t columns, PostTransform transform, Builder& builder);

/// Turns the one column of a binary classifier into one for each class.
Edge* both_classes(Edge* score, LoneScore meaning, PostTransform transform, Builder& builder);

/// For each row, the column with the highest score.
Edge* best_class(Edge* scores, Builder& builder);

/// For each row, 1 if its score in `column` is above the threshold, and otherwise 0.
Edge* class_by_threshold(Edge* scores, int64_t column, double threshold, Builder& builder);

/// A Gather along the last axis of numbers or strings.
Edge* pick(Edge* data, Edge* positions, Builder& builder);

}  // namespace sardonyx::ml
