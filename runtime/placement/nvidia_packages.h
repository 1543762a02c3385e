#pragma once

#include <filesystem>
#include <vector>

// NVIDIA's pip packages put their libraries where the dynamic linker does not look.

namespace sardonyx {

/// Where Python looks for packages, in order.
void set_package_folders(std::vector<std::filesystem::path> folders);

/// Loads each library that the `cuda` provider needs from the first of those folders that has it, or else from
/// `last_folder`. A library that is loaded already, or lies in LD_LIBRARY_PATH, is left to the linker. The system's own
/// come after the packages', which PyTorch could no longer load once one of the same name is in the process.
void load_nvidia_packages(const std::filesystem::path& last_folder);

}  // namespace sardonyx
