#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sardonyx/session.h"

namespace onnx_run {

/// Reads an object with a field for each input, an array of such objects that are the rows of a batch, or the bare
/// value of the first input. Several values are the members of one array. So is a lone one, if the file `has_lines`.
std::vector<sardonyx::NamedValue> read_json_inputs(std::string_view text, std::span<const sardonyx::ValueInfo> inputs,
                                                   bool has_lines);

}  // namespace onnx_run
