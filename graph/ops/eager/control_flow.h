#pragma once

#include <string>

#include "graph/graph.h"

// A subgraph sees nothing but its inputs. The values that the file's subgraph captures follow its own inputs, and
// follow the node's inputs in the same order.
//
//   If           condition, captures of `then_branch`, captures of `else_branch`
//   Loop         trip count, condition, `carried` values, captures
//   Scan         `carried` values, `scanned` tensors, captures
//   SequenceMap  `mapped` values, captures
//
// After the carried values, the outputs of Loop and Scan stack one tensor from each iteration.

namespace sardonyx {

/// The position of a branch's first capture among the inputs of an If.
inline size_t first_capture(const Node& choice, bool condition) {
    return condition ? 1 : 1 + choice.attributes.graph("then_branch").inputs().size();
}

/// The attribute that gives the shape of one part of a stacked output, for when there is no iteration to show it.
inline std::string part_shape_attribute(size_t stacked_output) {
    return "part_shape_" + std::to_string(stacked_output);
}

/// One element of a list attribute of Scan, where an absent list stands for zeros.
int64_t scan_setting(const Attributes& attributes, std::string_view name, size_t index);

}  // namespace sardonyx
