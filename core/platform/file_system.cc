#include "core/platform/file_system.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <string>

namespace sardonyx {

int open_unnamed_file(const std::filesystem::path& folder, mode_t permissions) {
    // Only through /proc can the file be given a name later.
    const bool can_name = access("/proc/self/fd", X_OK) == 0;
    return can_name ? open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, permissions) : -1;
}

bool name_file(int descriptor, const std::filesystem::path& name) {
    const std::string self = "/proc/self/fd/" + std::to_string(descriptor);
    return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

bool swap_files(const std::filesystem::path& first, const std::filesystem::path& second) {
    return renameat2(AT_FDCWD, first.c_str(), AT_FDCWD, second.c_str(), RENAME_EXCHANGE) == 0;
}

void wait_for_writer(int descriptor) {
    // Looking for data takes the lock that a write holds.
    lseek(descriptor, 0, SEEK_DATA);
}

}  // namespace sardonyx
