#pragma once

#include <string>

#include "graph/onnx/format/attributes.h"
#include "graph/onnx/lowering/ml/forest.h"

// The two ways in which files list decision trees. Each reader checks every length and index, and returns the
// parameters of `TreeScores`. `type` is that of the features.

namespace sardonyx::ml {

/// TreeEnsembleClassifier and TreeEnsembleRegressor name a node by its tree and a number. The names of their lists of
/// votes start with `vote_prefix`.
TreeLists read_numbered_nodes(const Attributes& attributes, const std::string& vote_prefix, ElementType type,
                              int64_t targets);

/// TreeEnsemble lists splits and leaves apart, and refers to them by position.
TreeLists read_splits_and_leaves(const Attributes& attributes, ElementType type);

}  // namespace sardonyx::ml
