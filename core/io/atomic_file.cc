#include "core/io/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <functional>
#include <set>
#include <system_error>

#include "core/fail.h"
#include "core/platform/file_system.h"
#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const fs::path& path, const std::string& cause) {
    fail(ErrorCode::kFileError, "cannot write '{}': {}", path.string(), cause);
}

fs::path target_of(const fs::path& path) {
    try {
        const fs::file_status earlier = fs::status(path);
        if (fs::exists(earlier) && !fs::is_regular_file(earlier)) {
            fail_to_write(path, fs::is_directory(earlier) ? "it is a folder, not a file" : "it is not a regular file");
        }
        return fs::exists(earlier) && fs::is_symlink(path) ? fs::canonical(path) : fs::absolute(path);
    } catch (const std::system_error& error) {
        fail_to_write(path, error.code().message());
    }
}

/// The process's drafts that have a name. The mutex is held whenever a name comes or goes.
struct NamedDrafts {
    ForkSafeMutex mutex;
    std::set<fs::path> paths;
};

NamedDrafts& named_drafts() {
    static NamedDrafts& drafts = *new NamedDrafts();  // Never destroyed, since a profile may be written at exit.
    return drafts;
}

/// Tries hidden names in `folder` until `create` finds one free. Empty if that fails for another reason.
template <typename Create>
fs::path name_draft(const fs::path& folder, const Create& create) {
    for (std::size_t number = named_drafts().paths.size();; ++number) {
        fs::path name = folder / fmt::format(".sardonyx-{}-{}.part", getpid(), number);
        const auto [entry, is_new] = named_drafts().paths.insert(name);
        if (!is_new) {
            continue;
        }
        if (create(name)) {
            return name;
        }
        named_drafts().paths.erase(entry);
        if (errno != EEXIST) {
            return {};
        }
    }
}

void flush_folder(const fs::path& path) {
    const FileDescriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder.is_open()) {
        fsync(folder.number());
    }
}

}  // namespace

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)), target_(target_of(path_)), file_(create_draft()) {
    if (struct stat earlier{}; stat(target_.c_str(), &earlier) == 0) {
        fchmod(file_.number(), earlier.st_mode);  // It fails only where files have no permissions of their own.
    }
}

AtomicFile::~AtomicFile() {
    const std::lock_guard lock(named_drafts().mutex);
    remove_draft();
}

int AtomicFile::create_draft() {
    // Unlike mkstemp, this leaves the permissions to the umask.
    constexpr mode_t kReadAndWrite = 0666;
    const fs::path folder = target_.parent_path();
    int number = open_unnamed_file(folder, kReadAndWrite);
    const std::lock_guard lock(named_drafts().mutex);
    if (number < 0) {
        draft_ = name_draft(folder, [&](const fs::path& name) {
            number = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadAndWrite);
            return number >= 0;
        });
    }
    check(number >= 0);
    return number;
}

void AtomicFile::remove_draft() {
    if (!draft_.empty()) {
        unlink(draft_.c_str());
        named_drafts().paths.erase(draft_);
        draft_.clear();
    }
}

void AtomicFile::check(bool succeeded) const {
    if (!succeeded) {
        fail_to_write(path_, std::generic_category().message(errno));
    }
}

void AtomicFile::copy_permissions_of(const AtomicFile& other) {
    struct stat status{};
    check(fstat(other.file_.number(), &status) == 0);
    fchmod(file_.number(), status.st_mode);
}

void AtomicFile::write(std::string_view contents) {
    while (!contents.empty()) {
        const ssize_t written = ::write(file_.number(), contents.data(), contents.size());
        check(written >= 0 || errno == EINTR);
        contents.remove_prefix(written > 0 ? static_cast<std::size_t>(written) : 0);
    }
}

void AtomicFile::flush() {
    check(fsync(file_.number()) == 0);
}

void AtomicFile::put_in_place(bool may_be_taken_back) {
    if (draft_.empty()) {
        if (name_file(file_.number(), target_)) {
            placement_ = Placement::kCreated;
            return;
        }
        // A link cannot replace a file, so the draft needs a name for a moment.
        draft_ =
            name_draft(target_.parent_path(), [&](const fs::path& name) { return name_file(file_.number(), name); });
        check(!draft_.empty());
    }
    std::error_code ignored;
    const fs::file_status earlier = fs::symlink_status(target_, ignored);
    if (may_be_taken_back && !fs::is_directory(earlier) && swap_files(draft_, target_)) {
        placement_ = Placement::kSwapped;
        return;
    }
    check(std::rename(draft_.c_str(), target_.c_str()) == 0);
    placement_ = fs::exists(earlier) ? Placement::kReplaced : Placement::kCreated;
    named_drafts().paths.erase(draft_);
    draft_.clear();
}

void AtomicFile::take_back() {
    if (placement_ == Placement::kCreated) {
        unlink(target_.c_str());
    } else if (placement_ == Placement::kSwapped) {
        swap_files(draft_, target_);
    }
    placement_ = Placement::kNone;
}

void AtomicFile::publish() {
    AtomicFile* const self = this;
    publish_together({&self, 1});
}

void AtomicFile::publish_together(std::span<AtomicFile* const> files, std::span<const fs::path> outdated) {
    std::set<fs::path> folders;
    for (AtomicFile* file : files) {
        file->flush();  // Otherwise the new name could reach the disk before the contents do.
        folders.insert(file->target_.parent_path());
    }
    std::unique_lock lock(named_drafts().mutex);
    try {
        for (AtomicFile* file : files) {
            file->put_in_place(/*may_be_taken_back=*/file != files.back());
        }
    } catch (...) {
        std::for_each(files.rbegin(), files.rend(), std::mem_fn(&AtomicFile::take_back));
        throw;
    }
    std::ranges::for_each(files, &AtomicFile::remove_draft);
    for (const fs::path& path : outdated) {
        if (unlink(path.c_str()) != 0 && errno != ENOENT) {
            fail(ErrorCode::kFileError, "cannot remove '{}': {}", path.string(),
                 std::generic_category().message(errno));
        }
    }
    lock.unlock();
    // Files that are published one after the other then also survive a crash in that order.
    std::ranges::for_each(folders, flush_folder);
}

void write_file_atomically(const fs::path& path, std::string_view contents) {
    AtomicFile file(path);
    file.write(contents);
    file.publish();
}

void abandon_drafts() {
    named_drafts().mutex.lock();
    for (const fs::path& draft : named_drafts().paths) {
        unlink(draft.c_str());
    }
}

}  // namespace sardonyx
