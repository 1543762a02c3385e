#pragma once

#include <functional>
#include <vector>

#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {

/// Reads a subgraph on the side, to see what comes out for the given inputs.
using TrialImport = std::function<Subgraph(const std::vector<Facts>&)>;

/// Given the inputs of a subgraph of `node` in its first iteration, forgets the rank of each value that a Loop or a
/// Scan carries, unless `trial` shows that the body hands it back. `trial` may be empty, and is not called after it
/// throws.
std::vector<Facts> with_lasting_ranks(const SourceNode& node, std::vector<Facts> inputs, const TrialImport& trial);

}  // namespace sardonyx
