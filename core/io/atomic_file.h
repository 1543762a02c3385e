#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "core/io/file_descriptor.h"

namespace sardonyx {

/// Creates or replaces a file so that a reader, even after a crash, finds the old contents or the new, never a part.
/// A replaced file keeps its permissions, and a symbolic link keeps pointing to it. Every step throws `kFileError`.
class AtomicFile {
public:
    /// Until `publish`, the contents go to a draft that has no name, so a process that is killed leaves nothing. Where
    /// the file system cannot do that, the draft is a hidden file beside `path`, which destruction removes.
    explicit AtomicFile(std::filesystem::path path);
    AtomicFile(const AtomicFile&) = delete;
    AtomicFile& operator=(const AtomicFile&) = delete;
    ~AtomicFile();

    void copy_permissions_of(const AtomicFile& other);
    void write(std::string_view contents);

    /// Waits for the disk. `publish` does that too, but is quick after this.
    void flush();

    void publish();

    /// Publishes the files in order, and then removes the `outdated` ones. If one cannot be published, those before it
    /// are taken back.
    static void publish_together(std::span<AtomicFile* const> files,
                                 std::span<const std::filesystem::path> outdated = {});

private:
    enum class Placement : std::uint8_t { kNone, kCreated, kSwapped, kReplaced };

    int create_draft();
    void put_in_place(bool may_be_taken_back);
    void take_back();
    void remove_draft();
    void check(bool succeeded) const;

    std::filesystem::path path_;
    std::filesystem::path target_;  // What the path links to, if it is a link.
    std::filesystem::path draft_;   // Empty while the draft has no name.
    Placement placement_ = Placement::kNone;
    FileDescriptor file_;
};

void write_file_atomically(const std::filesystem::path& path, std::string_view contents);

/// For a program that is about to die. Lets files that are being put in place get there, removes the drafts of all
/// others, and blocks every thread that goes on to make or publish one.
void abandon_drafts();

}  // namespace sardonyx
