#pragma once

#include <string>

#include "sardonyx/tensor.h"

namespace onnx_run {

/// Indented lines that show a tensor's first elements and, when that is not all of them, the range and mean of all.
std::string summarize_elements(const sardonyx::Tensor& tensor);

}  // namespace onnx_run
