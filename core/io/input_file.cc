#include "core/io/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <vector>

#include "core/fail.h"
#include "core/io/file_digest.h"
#include "core/platform/file_system.h"

namespace sardonyx {
namespace {

[[noreturn]] void fail_to_read(const std::filesystem::path& path, const std::string& cause) {
    fail(ErrorCode::kFileError, "cannot read '{}': {}", path.string(), cause);
}

int open_for_reading(const std::filesystem::path& path) {
    // Without O_NONBLOCK, opening a pipe would wait for a writer.
    return open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

std::chrono::nanoseconds since_epoch(const timespec& time) {
    // Unsigned, because a date after 2262 may wrap.
    constexpr std::uint64_t kPerSecond = std::nano::den;
    return std::chrono::nanoseconds(static_cast<std::uint64_t>(time.tv_sec) * kPerSecond + time.tv_nsec);
}

FileStamp to_stamp(const struct stat& status) {
    return {.device = status.st_dev,
            .inode = status.st_ino,
            .size = static_cast<std::uint64_t>(status.st_size),
            .modified = since_epoch(status.st_mtim),
            .status_changed = since_epoch(status.st_ctim),
            .links = status.st_nlink,
            .mode = status.st_mode};
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path, bool is_hashed)
    : stamp_{path}, descriptor_(open_for_reading(path)) {
    stamp_ = stamp_of(*descriptor_);
    stamp_.path = path;
    if (!S_ISREG(stamp_.mode)) {
        fail_to_read(path, S_ISDIR(stamp_.mode) ? "it is a folder, not a file" : "it is not a regular file");
    }
    // A write moves the dates as it starts, so one in progress would go unseen.
    wait_for_writer(descriptor_->number());
    if (is_hashed) {
        digest_ = std::make_unique<FileDigest>(size());
    }
}

InputFile::~InputFile() = default;

void InputFile::read(std::size_t offset, std::span<std::byte> target) const {
    if (digest_ == nullptr) {
        read_piece(offset, target);
        return;
    }
    // Each piece is hashed while it is still in the cache.
    while (!target.empty()) {
        const std::size_t size = std::min(target.size(), FileDigest::kPieceSize - offset % FileDigest::kPieceSize);
        read_piece(offset, target.first(size));
        digest_->add(offset, target.first(size));
        target = target.subspan(size);
        offset += size;
    }
}

void InputFile::read_piece(std::size_t offset, std::span<std::byte> target) const {
    with_descriptor([&](int file) {
        while (!target.empty()) {
            const ssize_t count = pread(file, target.data(), target.size(), static_cast<off_t>(offset));
            if (count > 0) {
                target = target.subspan(count);
                offset += count;
            } else if (count == 0) {
                fail_as_changed();
            } else if (errno != EINTR) {
                fail_with_errno();
            }
        }
    });
}

void InputFile::read_in_blocks(std::size_t offset, std::size_t size, BlockConsumer consume) const {
    constexpr std::size_t kBlockSize = std::size_t{64} << 10;
    std::vector<std::byte> block;
    for (std::size_t done = 0; done < size; done += block.size()) {
        block.resize(std::min(kBlockSize, size - done));
        read(offset + done, block);
        consume(block);
    }
}

void InputFile::require_unchanged() const {
    with_descriptor([](int /*file*/) {});
}

void InputFile::mark_as_used(std::size_t offset, std::size_t size) const {
    if (digest_ != nullptr) {
        digest_->cover(offset, size);
    }
}

std::uint64_t InputFile::digest(ThreadPool* pool) const {
    return digest_->complete([&](std::size_t offset, std::span<std::byte> target) { read(offset, target); }, pool);
}

void InputFile::with_descriptor(FunctionRef<void(int)> use) const {
    std::optional<FileDescriptor> reopened;
    const FileDescriptor& file = descriptor_ ? *descriptor_ : reopened.emplace(open_for_reading(stamp_.path));
    if (!file.is_open()) {
        fail_with_errno();
    }
    use(file.number());
    // A writer moves the file's dates before its bytes, so a write that began after the opening shows here.
    if (!is_unchanged(file)) {
        fail_as_changed();
    }
}

FileStamp InputFile::stamp_of(const FileDescriptor& file) const {
    struct stat status{};
    if (!file.is_open() || fstat(file.number(), &status) != 0) {
        fail_with_errno();
    }
    return to_stamp(status);
}

bool InputFile::is_unchanged(const FileDescriptor& file) const {
    const FileStamp now = stamp_of(file);
    if (now.has_contents_of(stamp_)) {
        return true;
    }
    if (!now.is_same_file(stamp_) || !now.has_size_and_date_of(stamp_)) {
        return false;
    }
    // Renaming changes the status too. A second look finds the lost link of a file that was just being replaced.
    struct stat at_path{};
    const bool has_moved = stat(stamp_.path.c_str(), &at_path) != 0 || !to_stamp(at_path).is_same_file(stamp_);
    return has_moved || stamp_of(file).has_contents_of(stamp_);
}

void InputFile::fail_with_errno() const {
    fail_to_read(stamp_.path, std::generic_category().message(errno));
}

void InputFile::fail_as_changed() const {
    fail_to_read(stamp_.path, "it changed while it was being read");
}

}  // namespace sardonyx
