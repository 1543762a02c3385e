#pragma once

#include <filesystem>

#include "graph/onnx/import/custom_operators.h"
#include "graph/outline.h"

namespace sardonyx {

/// Reads no weights, and needs no operator to be supported.
FileOutline read_outline(const std::filesystem::path& path, const CustomOperators& custom);

}  // namespace sardonyx
