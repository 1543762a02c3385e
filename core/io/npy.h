#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "core/io/stored_bytes.h"
#include "sardonyx/tensor.h"

// NumPy's `.npy` format, for the numeric types, bool and strings.

namespace sardonyx {

/// Reads versions 1 to 3, in either axis order and either byte order. Text becomes UTF-8. The result owns its memory.
Tensor decode_npy(std::span<const std::byte> file);
Tensor decode_npy(const StoredBytes& file);

/// Throws for an element type that NumPy lacks, and for strings.
std::string encode_npy(const Tensor& tensor);

}  // namespace sardonyx
