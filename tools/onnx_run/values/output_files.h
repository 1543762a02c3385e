#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "runtime/profiling/diagnostics.h"
#include "sardonyx/value.h"

namespace onnx_run {

/// With its parents, unless it exists.
void make_folder(const std::filesystem::path& folder);

/// Adds a file for each output in the format `npy` or `pb`, or one table in `csv`.
void add_output_files(std::span<const sardonyx::NamedValue> outputs, const std::filesystem::path& folder,
                      std::string_view format, sardonyx::diagnostics::FileSet& files);

}  // namespace onnx_run
