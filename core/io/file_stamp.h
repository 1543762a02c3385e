#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>

namespace sardonyx {

/// What the file system says of a file at one moment, which tells whether it has been written since.
struct FileStamp {
    std::filesystem::path path;
    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    std::uint64_t size = 0;
    std::chrono::nanoseconds modified{};

    /// A writer can put `modified` back, as `cp -p` does, but not this. It also moves with the two below.
    std::chrono::nanoseconds status_changed{};
    std::uint64_t links = 0;
    std::uint64_t mode = 0;

    [[nodiscard]] bool is_same_file(const FileStamp& other) const {
        return device == other.device && inode == other.inode;
    }

    [[nodiscard]] bool has_size_and_date_of(const FileStamp& other) const {
        return size == other.size && modified == other.modified;
    }

    /// A lost link is how a file is replaced safely. A new mode or owner excuses nothing, because `cp -p` sets them
    /// too.
    [[nodiscard]] bool has_contents_of(const FileStamp& earlier) const {
        return is_same_file(earlier) && has_size_and_date_of(earlier) &&
               (status_changed == earlier.status_changed || links != earlier.links);
    }
};

}  // namespace sardonyx
