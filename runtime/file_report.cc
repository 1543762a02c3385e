#include "runtime/file_report.h"

#include "core/digest.h"
#include "core/input_file.h"
#include "runtime/session_state.h"
#include "sardonyx/error.h"

namespace sardonyx::diagnostics {

std::shared_ptr<FileReport> report_files(SessionOptions& options) {
    return settings_of(options).file_report = std::make_shared<FileReport>();
}

std::optional<std::uint64_t> digest_of_file(const FileStamp& stamp) {
    try {
        const InputFile file(stamp.path);
        if (!file.stamp().has_contents_of(stamp)) {
            return std::nullopt;
        }
        Digest digest;
        file.read_in_blocks(0, file.size(), [&](std::span<const std::byte> block) { digest.add(block); });
        return digest.value();
    } catch (const Error&) {
        return std::nullopt;  // It is gone, or is being written.
    }
}

std::uint64_t digest_of_bytes(std::span<const std::byte> bytes) {
    Digest digest;
    digest.add(bytes);
    return digest.value();
}

}  // namespace sardonyx::diagnostics
