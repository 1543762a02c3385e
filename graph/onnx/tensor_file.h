#pragma once

#include <filesystem>
#include <string>

#include "sardonyx/value.h"

// `.pb` files, which hold one serialised ONNX tensor.

namespace sardonyx {

NamedValue read_tensor_file(const std::filesystem::path& path);
std::string encode_tensor_file(const std::string& name, const Tensor& tensor);

}  // namespace sardonyx
