#pragma once

#include <string>
#include <vector>

#include "sardonyx/session_options.h"

namespace onnx_run {

/// Runs every case at or below `folders`, in the layout of ONNX's backend tests, and prints each failure and the
/// totals. Returns whether all passed.
bool run_test_cases(const std::vector<std::string>& folders, const sardonyx::SessionOptions& options);

}  // namespace onnx_run
