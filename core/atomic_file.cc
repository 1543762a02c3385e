#include "core/atomic_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/fail.h"
#include "core/file_descriptor.h"

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno() {
    throw std::system_error(errno, std::generic_category());
}

/// A new file under a name of its own, which is removed unless it gets its final name.
class Draft {
public:
    explicit Draft(const fs::path& folder) : file_(create_in(folder)) {}
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;

    ~Draft() {
        if (!path_.empty()) {
            unlink(path_.c_str());
        }
    }

    void set_permissions(fs::perms permissions) const { fs::permissions(path_, permissions); }

    void write(std::string_view contents) const {
        while (!contents.empty()) {
            const ssize_t written = ::write(file_.number(), contents.data(), contents.size());
            if (written >= 0) {
                contents.remove_prefix(static_cast<std::size_t>(written));
            } else if (errno != EINTR) {
                throw_errno();
            }
        }
    }

    void publish_as(const fs::path& target) {
        // Otherwise the new name could reach the disk before the contents do.
        if (fsync(file_.number()) != 0) {
            throw_errno();
        }
        fs::rename(path_, target);
        path_.clear();
    }

private:
    int create_in(const fs::path& folder) {
        // Unlike mkstemp, this leaves the permissions to the umask.
        constexpr mode_t kReadAndWrite = 0666;
        for (int attempt = 0;; ++attempt) {
            path_ = folder / fmt::format(".sardonyx-{}-{}.part", getpid(), attempt);
            const int number = open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadAndWrite);
            if (number >= 0) {
                return number;
            }
            if (errno != EEXIST) {
                throw_errno();
            }
        }
    }

    fs::path path_;
    FileDescriptor file_;
};

[[noreturn]] void fail_to_write(const fs::path& path, const std::string& cause) {
    fail(ErrorCode::kFileError, "cannot write '{}': {}", path.string(), cause);
}

}  // namespace

void write_file_atomically(const fs::path& path, std::string_view contents) {
    try {
        const fs::file_status earlier = fs::status(path);
        const bool replacing = fs::exists(earlier);
        if (replacing && !fs::is_regular_file(earlier)) {
            fail_to_write(path, fs::is_directory(earlier) ? "it is a folder, not a file" : "it is not a regular file");
        }
        const fs::path target = replacing ? fs::canonical(path) : path;
        Draft draft(target.parent_path());
        if (replacing) {
            draft.set_permissions(earlier.permissions());
        }
        draft.write(contents);
        draft.publish_as(target);
    } catch (const std::system_error& error) {
        fail_to_write(path, error.code().message());
    }
}

}  // namespace sardonyx
