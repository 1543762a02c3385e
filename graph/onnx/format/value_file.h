#pragma once

#include <filesystem>
#include <string>

#include "graph/value_type.h"

// `.pb` files, which hold one serialised ONNX tensor, sequence, map or optional, and do not say which.

namespace sardonyx {

/// `type` chooses the message. The caller checks that it admits the result.
NamedValue read_value_file(const std::filesystem::path& path, const ValueType& type);

std::string encode_value_file(const NamedValue& value);

/// The inverse of `to_string`.
ValueType parse_value_type(std::string_view text);

}  // namespace sardonyx
