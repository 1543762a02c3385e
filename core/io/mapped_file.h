#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "core/io/input_file.h"

namespace sardonyx {

/// A whole file, mapped for reading. It is only for `map_weights`, because a read raises SIGBUS if the file has shrunk.
class MappedFile : public std::enable_shared_from_this<MappedFile> {
public:
    /// Throws `kFileError` with the path and the cause.
    explicit MappedFile(const InputFile& file);

    [[nodiscard]] std::span<const std::byte> bytes() const { return bytes_; }

    /// Keeps the mapping alive for a reader of `part`. When the lease ends, those pages leave the process's resident
    /// memory. The file must be owned by a `shared_ptr`.
    [[nodiscard]] std::shared_ptr<const void> lease(std::span<const std::byte> part) const;

    static bool is_lease(const std::shared_ptr<const void>& owner);

    /// If `owner` is a lease, takes its pages out of resident memory now, or only those of a part of it. They can still
    /// be read.
    static void release_leased_pages(const std::shared_ptr<const void>& owner, std::span<const std::byte> part = {});

private:
    struct EndLease;
    struct Unmap {
        std::size_t size;
        void operator()(void* address) const noexcept;
    };

    void release_pages(std::span<const std::byte> part) const;

    std::unique_ptr<void, Unmap> mapping_{nullptr, Unmap{0}};
    std::span<std::byte> bytes_;
};

}  // namespace sardonyx
