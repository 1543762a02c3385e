#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "sardonyx/custom_operator.h"

// Operators that were built for ONNX Runtime call its C API, so the library that has that API loads them for us.

namespace sardonyx {

inline constexpr const char* kOnnxRuntimeEntryPoint = "RegisterCustomOps";

using ForeignOperators = std::vector<std::shared_ptr<const CustomOperator>>;

}  // namespace sardonyx

/// libsardonyx_ort.so exports it. It throws `Error`.
extern "C" SARDONYX_API void sardonyx_ort_load_operators(const std::filesystem::path& path,
                                                         sardonyx::ForeignOperators& operators);
