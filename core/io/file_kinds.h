#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace sardonyx {

/// For a file that could not be read: what it is instead, as in "a PyTorch checkpoint: export it …", if it is something
/// that people often have by mistake. Otherwise empty.
std::string_view mistaken_file_kind(std::span<const std::byte> file);

}  // namespace sardonyx
