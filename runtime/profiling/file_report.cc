#include "runtime/profiling/file_report.h"

#include "core/io/digest.h"
#include "core/io/file_loader.h"
#include "runtime/session/session_state.h"
#include "sardonyx/error.h"

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

/// A saved model uses all of its data file.
std::shared_ptr<const FileLoader> hash_whole_files(const std::vector<fs::path>& paths) {
    auto loader = std::make_shared<FileLoader>(Hashing::kAtLoad);
    for (const fs::path& path : paths) {
        const InputFile& file = loader->open(fs::absolute(path));
        file.mark_as_used(0, file.size());
    }
    loader->finish();
    return loader;
}

}  // namespace

void list_sources(const fs::path& model, const std::shared_ptr<const FileLoader>& loader, FileReport& report) {
    report.replaced_source = !model.empty() && !report.written.empty() &&
                             fs::weakly_canonical(model) == fs::weakly_canonical(report.written.front());
    const std::shared_ptr<const FileLoader> owner = report.replaced_source ? hash_whole_files(report.written) : loader;
    report.sources.clear();
    for (const InputFile& file : owner->files()) {
        report.sources.emplace_back(std::shared_ptr<const InputFile>(owner, &file));
    }
}

namespace diagnostics {

const fs::path& SourceFile::path() const {
    return file_->stamp().path;
}

std::optional<std::uint64_t> SourceFile::digest() const {
    try {
        return file_->digest();
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::shared_ptr<FileReport> report_files(SessionOptions& options) {
    return settings_of(options).file_report = std::make_shared<FileReport>();
}

std::shared_ptr<FileReport> report_sources(SessionOptions& options) {
    settings_of(options).reading.hash_files = true;
    return report_files(options);
}

std::uint64_t digest_of_bytes(std::span<const std::byte> bytes) {
    return digest_of(bytes);
}

}  // namespace diagnostics
}  // namespace sardonyx
