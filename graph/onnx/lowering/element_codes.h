#pragma once

#include <optional>

#include "graph/onnx/lowering/lowering.h"

// Kernels move elements as plain bytes, which strings and elements smaller than a byte are not. So an operator that
// only picks, arranges or compares elements runs on numeric codes for those.

namespace sardonyx {

/// Nothing if the node needs no codes.
std::optional<Outputs> lower_with_element_codes(const SourceNode& node, Builder& builder);

}  // namespace sardonyx
