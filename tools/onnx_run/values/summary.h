#pragma once

#include <string>

#include "sardonyx/value.h"

namespace onnx_run {

/// Indented lines that show a value's first elements, members or entries and, when that is not all of a tensor, the
/// range and mean of all.
std::string summarize_elements(const sardonyx::Value& value, const std::string& indent = "  ");

/// On one line: the type and shape, and the least, greatest and mean element.
std::string summarize_range(const sardonyx::Value& value);

}  // namespace onnx_run
