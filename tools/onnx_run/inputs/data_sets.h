#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "sardonyx/session.h"

// Folders in the layout of ONNX's backend tests.

namespace onnx_run {

inline constexpr std::string_view kModelFile = "model.onnx";
inline constexpr std::string_view kDataSetPrefix = "test_data_set_";

/// The entries whose names start with `prefix`, by name.
std::vector<std::filesystem::path> list_folder(const std::filesystem::path& folder, std::string_view prefix = "");

/// The same, with 10 after 9.
std::vector<std::filesystem::path> list_numbered(const std::filesystem::path& folder, std::string_view prefix);

/// Reads `input_0.pb`, `input_1.pb` and so on, or the same for the role `output`.
std::vector<sardonyx::NamedValue> load_data_set(const std::filesystem::path& folder, std::string_view role,
                                                std::span<const sardonyx::ValueInfo> declared);

}  // namespace onnx_run
