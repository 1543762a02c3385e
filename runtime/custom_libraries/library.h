#pragma once

#include <filesystem>

#include "graph/onnx/import/custom_operators.h"

namespace sardonyx {

/// Adds all the operators of a library that is written against `custom_op.h`, or throws and adds none. The library
/// stays loaded until the last of them is destroyed.
void add_operators_of_library(const std::filesystem::path& path, CustomOperators& operators);

}  // namespace sardonyx
