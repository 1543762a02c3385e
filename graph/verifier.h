#pragma once

#include "graph/graph.h"

namespace sardonyx {

/// Checks what every pass must preserve: each edge is defined before it is read and lists its readers, and each node's
/// types and layouts fit its operator. Throws `kInternal`.
void verify(const Graph& graph);

}  // namespace sardonyx
