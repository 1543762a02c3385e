#pragma once

#include <filesystem>
#include <span>

#include "core/logger.h"
#include "graph/model.h"

namespace sardonyx {

// Both give a normalised graph. Its large constants still lie in the file, or in the caller's bytes.
// The `supplied` tensors take the place of initializers of the same names.

Model read_model(const std::filesystem::path& path, const Logger& logger, const NamedTensors& supplied = {});
Model read_model(std::span<const std::byte> bytes, const Logger& logger, const NamedTensors& supplied = {});

}  // namespace sardonyx
