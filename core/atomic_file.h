#pragma once

#include <filesystem>
#include <string_view>

namespace sardonyx {

/// Creates or replaces a file so that a reader, even after a crash, finds the old contents or the new, never a part.
/// A replaced file keeps its permissions, and a symbolic link keeps pointing to it. Throws `kFileError`.
void write_file_atomically(const std::filesystem::path& path, std::string_view contents);

}  // namespace sardonyx
