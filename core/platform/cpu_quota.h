#pragma once

#include <filesystem>
#include <optional>

namespace sardonyx {

/// The cores' worth of time that this process's control groups allow it, of version 1 or 2, or nothing if they set no
/// limit. `root` stands for the root of the file system.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace sardonyx
