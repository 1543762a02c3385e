#pragma once

#include <string_view>

#include "sardonyx/value.h"
#include "tools/onnx_run/json.h"

namespace onnx_run {

/// The fields `name` and `type`, and for a tensor `shape`. The type of anything else is `sequence`, `map` or `none`.
Json describe_as_json(std::string_view name, const sardonyx::Value& value);

/// A tensor or a sequence as nested arrays, a map as an object, and an empty optional as null.
Json data_as_json(const sardonyx::Value& value);

/// A float32 has the fewest digits that tell it from its neighbours.
Json element_as_json(const sardonyx::Tensor& tensor, std::size_t index);

}  // namespace onnx_run
