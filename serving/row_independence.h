#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"
#include "providers/provider.h"

namespace sardonyx::serving {

/// Names the node through which one row of the inputs might reach another row of the outputs. Nothing if there is none.
///
/// Every input must have a fixed shape whose first size is `rows`, and all that follows from shapes must be folded.
std::optional<std::string> find_mixing(const Graph& graph, std::int64_t rows, const Provider& provider,
                                       ThreadPool& pool);

}  // namespace sardonyx::serving
