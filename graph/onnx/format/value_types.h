#pragma once

#include "graph/value_type.h"
#include "onnx/format.pb.h"

namespace sardonyx {

/// Throws for a type that is missing, or nested in a way that no operator takes.
ValueType decode_type(const proto::Type& type);

}  // namespace sardonyx
