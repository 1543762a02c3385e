#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/file_stamp.h"
#include "sardonyx/session_options.h"

// Like the other diagnostics, this is for our own tools and bindings, and is not installed.

namespace sardonyx {

/// What a load did with files.
struct FileReport {
    /// The model, unless it came as bytes, and then its external data. A model that was saved over itself is the new
    /// one.
    std::vector<FileStamp> sources;

    std::vector<std::filesystem::path> written;
    std::vector<std::filesystem::path> unused;  ///< Data of the model that saving replaced.
};

namespace diagnostics {

/// A load with these options, or with a later copy of them, fills in the result. Only one may do so at a time.
std::shared_ptr<FileReport> report_files(SessionOptions& options);

/// The XXH3 hash of the contents that a file had when it was stamped. Nothing if it no longer has them.
std::optional<std::uint64_t> digest_of_file(const FileStamp& stamp);
std::uint64_t digest_of_bytes(std::span<const std::byte> bytes);

}  // namespace diagnostics
}  // namespace sardonyx
