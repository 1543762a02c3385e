#pragma once

#include "graph/onnx/import/operator_support.h"

namespace sardonyx {

/// Throws unless a count of nodes is within `kMaxNodes`.
void require_node_limit(int64_t count);

/// Counts the nodes that inlining would give without inlining any, so that too large a model is refused at once.
void require_node_limit(const proto::Model& model, const LocalFunctions& functions);

}  // namespace sardonyx
