#pragma once

#include <google/protobuf/message_lite.h>

#include <vector>

#include "core/io/stored_bytes.h"

namespace sardonyx {

/// Parses `bytes` into `message`, except for one length-delimited field, whose values are returned where they lie.
/// That is how weights are found without being read. Throws `kInvalidModel` when the bytes are malformed.
std::vector<StoredBytes> parse_except(const StoredBytes& bytes, int field_number,
                                      google::protobuf::MessageLite& message);

}  // namespace sardonyx
