#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "core/function_ref.h"
#include "core/io/file_descriptor.h"
#include "core/io/file_stamp.h"

namespace sardonyx {

class FileDigest;
class ThreadPool;

using BlockConsumer = FunctionRef<void(std::span<const std::byte>)>;

/// A regular file as it was when it was opened. Every read gives those contents or throws `kFileError`, whereas reading
/// a mapping raises SIGBUS once another process has truncated the file. Renaming or deleting it changes nothing.
class InputFile {
public:
    /// Throws `kFileError` with the path and the cause.
    explicit InputFile(const std::filesystem::path& path, bool is_hashed = false);
    InputFile(const InputFile&) = delete;
    InputFile& operator=(const InputFile&) = delete;
    ~InputFile();

    [[nodiscard]] const FileStamp& stamp() const { return stamp_; }
    [[nodiscard]] std::size_t size() const { return stamp_.size; }

    /// Any number of threads may read at once.
    void read(std::size_t offset, std::span<std::byte> target) const;

    /// Holds only a little of the range in memory at a time.
    void read_in_blocks(std::size_t offset, std::size_t size, BlockConsumer consume) const;

    void require_unchanged() const;

    /// Makes a range count in the digest, if the file is hashed.
    void mark_as_used(std::size_t offset, std::size_t size) const;

    /// The hash of the used ranges of a file that is hashed. It reads those that have not been read yet.
    std::uint64_t digest(ThreadPool* pool = nullptr) const;

    /// Calls `use` with an open descriptor, and then checks that the file is unchanged.
    void with_descriptor(FunctionRef<void(int)> use) const;

    /// Gives up the descriptor. Each read then opens the path again, which must still lead to the same file.
    void close() { descriptor_.reset(); }

    [[noreturn]] void fail_with_errno() const;

private:
    void read_piece(std::size_t offset, std::span<std::byte> target) const;
    [[nodiscard]] FileStamp stamp_of(const FileDescriptor& file) const;
    [[nodiscard]] bool is_unchanged(const FileDescriptor& file) const;
    [[noreturn]] void fail_as_changed() const;

    FileStamp stamp_;
    std::optional<FileDescriptor> descriptor_;
    std::unique_ptr<FileDigest> digest_;
};

}  // namespace sardonyx
