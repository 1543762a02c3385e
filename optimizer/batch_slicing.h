#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "graph/graph.h"

namespace sardonyx {

inline constexpr std::string_view kBatchSlicingPass = "batch_slicing";

/// How many images of a batch should go through a convolutional network together, so that each layer finds the one
/// before it in the cache. It does not depend on the threads, which must not change a result.
///
/// Nothing unless the graph has one input, and computes each image from that image alone. The first axis
/// of every computed tensor is then the batch, and the others are fixed.
std::optional<int64_t> choose_batch_slice(const Graph& graph, size_t cache_size);

}  // namespace sardonyx
