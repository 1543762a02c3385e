#pragma once

#include "graph/onnx/import/reader.h"
#include "onnx/format.pb.h"

namespace sardonyx {

/// Writes the sizes that `options` fixes into the declared shapes of a graph's inputs, and of its outputs by name. One
/// that fits no input gets a warning, and two that disagree about an axis are an error.
void override_free_dimensions(proto::Graph& graph, const ReadOptions& options, const Logger& logger);

}  // namespace sardonyx
