#pragma once

#include <optional>
#include <string>

#include "sardonyx/value.h"

namespace onnx_run {

/// Says how `actual` differs from `expected`, or nothing if they agree.
///
/// Floats agree within 1e-3 relative plus 1e-5 absolute, or one unit in the last place of a narrow float where that is
/// wider. NaN agrees with NaN, and an infinity with itself. Everything else must be equal, except the order
/// of a map's entries.
std::optional<std::string> find_difference(const sardonyx::Value& actual, const sardonyx::Value& expected);

}  // namespace onnx_run
