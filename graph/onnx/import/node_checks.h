#pragma once

#include <string_view>

#include "graph/onnx/lowering/lowering.h"
#include "onnx/format.pb.h"

// A part of a node that nothing reads would be ignored in silence, so it is refused as the node is read.

namespace sardonyx {

/// Whether any node may have the attribute, because it cannot change a result.
bool is_harmless_attribute(std::string_view name);

/// For a built-in operator: throws if the node has an attribute, an input or an output that its version lacks.
/// `source` is the same node, with the references in its attributes resolved.
void require_fits_schema(const proto::Node& node, const SourceNode& source);

/// Throws if the call has an attribute that the function neither declares nor refers to, or an output too many.
void require_fits_function(const proto::Node& call, const proto::Function& function);

}  // namespace sardonyx
