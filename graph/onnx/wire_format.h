#pragma once

#include <google/protobuf/message_lite.h>

#include <cstddef>
#include <span>
#include <vector>

namespace sardonyx {

using Bytes = std::span<const std::byte>;

/// Parses `bytes` into `message`, except for one length-delimited field, whose values are returned where they lie.
/// That is how weights are found without being read. Throws `kInvalidModel` when the bytes are malformed.
std::vector<Bytes> parse_except(Bytes bytes, int field_number, google::protobuf::MessageLite& message);

}  // namespace sardonyx
