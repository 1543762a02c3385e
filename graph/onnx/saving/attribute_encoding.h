#pragma once

#include <string>

#include "graph/onnx/format/attributes.h"
#include "onnx/format.pb.h"

namespace sardonyx {

/// For any attribute but a subgraph.
proto::Attribute encode_attribute(const std::string& name, const Attribute& value);

}  // namespace sardonyx
