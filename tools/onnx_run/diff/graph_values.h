#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime/profiling/diagnostics.h"

// The values of a graph by name, and what they come from.

namespace onnx_run {

using Names = std::vector<std::string>;

/// The values that a node or its subgraphs read.
std::set<std::string> read_values(const sardonyx::NodeOutline& node);

/// The results of nodes that `wanted` depend on, in running order.
Names needed_values(const sardonyx::GraphOutline& graph, const Names& wanted);

std::map<std::string, const sardonyx::NodeOutline*> producers_of(const sardonyx::GraphOutline& graph);

/// What computes each value of an optimised graph, such as `Conv+Relu on cpu`.
std::map<std::string, std::string> list_forms(const sardonyx::GraphOutline& graph);

}  // namespace onnx_run
