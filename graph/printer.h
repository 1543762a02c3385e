#pragma once

#include <string>

#include "graph/graph.h"

namespace sardonyx {

/// One line for each node, such as `%y = Relu(%x) : float[s1, 8, 4, 4] channels-last`. Short constants are written out.
std::string to_string(const Graph& graph);

}  // namespace sardonyx
