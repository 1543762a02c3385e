#pragma once

#include <vector>

#include "onnx/format.pb.h"

namespace sardonyx {

using ProtoNodes = google::protobuf::RepeatedPtrField<proto::Node>;

/// The nodes with each after those that it reads from, and otherwise in the file's order. Throws for a cycle.
std::vector<const proto::Node*> in_running_order(const ProtoNodes& nodes);

/// Names a node as a person would look for it in the file.
std::string describe(const proto::Node& node);

}  // namespace sardonyx
