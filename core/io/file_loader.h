#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "core/io/input_file.h"
#include "core/memory/aligned_memory.h"

namespace sardonyx {

class FilePart;
class ThreadPool;

/// When the files of a load are hashed.
enum class Hashing : std::uint8_t {
    kNever,
    kAtLoad,
    kOnDemand,  ///< For mapped files, which a load may leave unread.
};

/// The files of one load. Their weights are read only as they are needed, and mostly into the same memory one after
/// another, which keeps the peak near one copy and spares the system from clearing new pages for each.
class FileLoader {
public:
    explicit FileLoader(Hashing hashing = Hashing::kNever) : hashing_(hashing) {}

    /// The file lives as long as the loader.
    const InputFile& open(const std::filesystem::path& path);

    /// In the order in which they were opened.
    [[nodiscard]] const std::deque<InputFile>& files() const { return files_; }

    /// Throws unless every file is as it was opened, and so all of them were at one moment.
    void require_unchanged() const;

    /// Shares large reads among these threads until `finish`.
    void use_threads(std::shared_ptr<ThreadPool> pool) { pool_ = std::move(pool); }

    /// Reads the parts that still live, completes the digests that are due, and closes the files.
    void finish();

private:
    friend class FilePart;

    // The caller holds the mutex for these.
    void read(const InputFile& file, std::size_t offset, std::span<std::byte> target) const;
    Pages take_pages(std::size_t size);
    void keep_as_spare(Pages pages, const FilePart& from);
    void trim_spare(const FilePart& done);

    Hashing hashing_;
    std::deque<InputFile> files_;
    std::shared_ptr<ThreadPool> pool_;

    std::mutex mutex_;
    std::set<std::pair<std::size_t, FilePart*>> unread_;  // By size.
    std::optional<Pages> spare_;
    bool is_finished_ = false;
};

/// A range of a file that is in memory only from its first use until it is released.
class FilePart {
public:
    FilePart(std::shared_ptr<FileLoader> loader, const InputFile& file, std::size_t offset, std::size_t size);
    FilePart(const FilePart&) = delete;
    FilePart& operator=(const FilePart&) = delete;
    ~FilePart();

    /// Aligned to `kAlignment`. Any thread may call it. Throws if the file has changed or there is no memory.
    const std::byte* data();

    /// Takes it out of memory, so nobody may hold a result of `data`. The next use reads it again.
    void release();

    [[nodiscard]] bool is_in_memory() const { return data_ != nullptr; }

    // None of these brings it into memory.
    void read(std::size_t offset, std::span<std::byte> target) const { file_.read(offset_ + offset, target); }
    void copy_to(std::byte* target);
    void read_in_blocks(BlockConsumer consume);

private:
    std::shared_ptr<FileLoader> loader_;
    const InputFile& file_;
    std::size_t offset_;
    std::size_t size_;

    std::atomic<const std::byte*> data_ = nullptr;  // In one of the two below.
    AlignedBytes small_;
    std::optional<Pages> large_;
};

}  // namespace sardonyx
