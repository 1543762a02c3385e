#pragma once

#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {

/// Whether the node has this input, and only a run can tell its rank.
bool lacks_rank(const SourceNode& node, size_t input);

/// For a node whose meaning depends on the rank of such an input: lowers it once for each of two or more `ranks`,
/// in the branches of an If. A run that meets another rank fails.
Outputs lower_for_each_rank(const SourceNode& node, size_t input, const Integers& ranks, Builder& builder);

}  // namespace sardonyx
