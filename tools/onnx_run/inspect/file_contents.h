#pragma once

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/report.h"

namespace onnx_run {

/// Reports a file's versions, metadata, inputs, outputs, initializers and functions.
void describe_file(const sardonyx::FileOutline& file, Report& report);

/// As the main graph's are declared. Strings count as nothing.
double initializer_bytes(const sardonyx::FileOutline& file);

}  // namespace onnx_run
