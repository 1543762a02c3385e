#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "sardonyx/session_options.h"

// Like the other diagnostics, this is for our own tools and bindings, and is not installed.

namespace sardonyx {

class FileLoader;
class InputFile;

namespace diagnostics {

/// A file that a load has read.
class SourceFile {
public:
    explicit SourceFile(std::shared_ptr<const InputFile> file) : file_(std::move(file)) {}

    [[nodiscard]] const std::filesystem::path& path() const;

    /// A hash of the contents that the model used. That of a mapped file is taken at the first call, and is nothing if
    /// the file may have changed by then.
    [[nodiscard]] std::optional<std::uint64_t> digest() const;

private:
    std::shared_ptr<const InputFile> file_;
};

}  // namespace diagnostics

/// What a load did with files.
struct FileReport {
    /// The model, unless it came as bytes, and then its external data. It is empty unless `report_sources` asked.
    std::vector<diagnostics::SourceFile> sources;

    /// Whether the model was saved over itself. The sources are then the new files, which a later load will find.
    bool replaced_source = false;

    std::vector<std::filesystem::path> written;
    std::vector<std::filesystem::path> unused;  ///< Data of the model that saving replaced.
};

/// Fills in the sources of a finished load. `model` is empty if that came as bytes.
void list_sources(const std::filesystem::path& model, const std::shared_ptr<const FileLoader>& loader,
                  FileReport& report);

namespace diagnostics {

/// A load with these options, or with a later copy of them, fills in the result. Only one may do so at a time.
std::shared_ptr<FileReport> report_files(SessionOptions& options);

/// The same, and the load also hashes what it reads.
std::shared_ptr<FileReport> report_sources(SessionOptions& options);

std::uint64_t digest_of_bytes(std::span<const std::byte> bytes);

}  // namespace diagnostics
}  // namespace sardonyx
