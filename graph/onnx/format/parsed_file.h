#pragma once

#include <google/protobuf/arena.h>

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "graph/onnx/format/wire_format.h"
#include "graph/value_type.h"
#include "onnx/format.pb.h"
#include "sardonyx/model_info.h"

namespace sardonyx {

/// From this IR version on, an initializer that is also an input is only a default.
inline constexpr int64_t kFirstIrWithDefaults = 4;

std::unique_ptr<google::protobuf::Arena> make_arena();

/// A file without its initializers, which are still serialised.
struct ParsedFile {
    /// Outside an arena, protobuf leaks the message in hand when an allocation fails.
    std::unique_ptr<google::protobuf::Arena> arena = make_arena();
    proto::Model& model = *proto::Model::default_instance().New(arena.get());
    std::vector<StoredBytes> initializers;
};

ParsedFile parse_file(const StoredBytes& bytes);

/// The locations of external data that a file names anywhere.
std::set<std::string> data_locations(const ParsedFile& file);

ValueInfo describe_value(const proto::ValueInfo& declared, const ValueType& type);
ModelMetadata describe_model(const proto::Model& file);

}  // namespace sardonyx
