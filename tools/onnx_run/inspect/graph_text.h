#pragma once

#include <map>
#include <string>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/json.h"

// The forms in which a graph is shown.

namespace onnx_run {

using OperatorCounts = std::map<std::string, int>;

/// A line for each node, with subgraphs indented below theirs.
std::string to_text(const sardonyx::GraphOutline& graph, const std::string& margin = "");

/// For Graphviz. Constants are left out, and a subgraph is a cluster.
std::string to_dot(const sardonyx::GraphOutline& graph);

Json to_json(const sardonyx::GraphOutline& graph);

/// Those of subgraphs included.
OperatorCounts count_operators(const sardonyx::GraphOutline& graph);

int count_nodes(const OperatorCounts& counts);

/// A table of the operators in either set, the commonest first.
std::string compare_counts(const OperatorCounts& before, const OperatorCounts& after);

}  // namespace onnx_run
