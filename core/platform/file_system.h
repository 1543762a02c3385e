#pragma once

#include <sys/types.h>

#include <filesystem>

// What POSIX cannot do with files. A call that fails leaves its cause in `errno`.

namespace sardonyx {

/// Opens a new file for writing that has no name, and so vanishes if the process dies. The result is negative if the
/// file system cannot do that.
int open_unnamed_file(const std::filesystem::path& folder, mode_t permissions);

/// Gives such a file a name that is still free.
bool name_file(int descriptor, const std::filesystem::path& name);

/// Exchanges the names of two files in one step.
bool swap_files(const std::filesystem::path& first, const std::filesystem::path& second);

/// Returns once a write that is in progress has ended. It moves the descriptor's position.
void wait_for_writer(int descriptor);

}  // namespace sardonyx
