#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/outline.h"
#include "kernels/cpu/image/image.h"
#include "providers/accelerator.h"
#include "sardonyx/session.h"

// What our own tools need beyond the installed API. It is not installed, and no part of the public promise.

namespace sardonyx {
class AtomicFile;
}

namespace sardonyx::diagnostics {

struct ProviderStatus {
    std::string name;
    std::optional<std::string> obstacle;  ///< Why it cannot start.
};

/// Asks each provider that a build can have whether it could start, in the order of `available_providers`.
std::vector<ProviderStatus> try_providers();

/// Those of the first device that the session runs on, if there is one.
std::optional<DeviceLimits> device_limits(const Session& session);

/// Uninitialised, from the session's working memory. Throws unless the session runs on that device.
Tensor make_device_tensor(const Session& session, Device device, ElementType type, std::span<const std::int64_t> shape);

/// The default number of intra-op threads.
int available_cores();

/// The path itself, or the model in a folder, as a generator finds it.
std::filesystem::path model_file_of(const std::filesystem::path& path);

/// The options say only which custom operators there are.
FileOutline outline_file(const std::filesystem::path& model, SessionOptions options);

/// A session, and what the optimiser made of its model.
struct ExaminedSession {
    Session session;
    GraphOutline graph;                   ///< A value has its name in the file, or else `#` and a number.
    std::map<std::string, int> rewrites;  ///< How often each rule applied, for those that did.
};

ExaminedSession load_and_examine(const std::filesystem::path& model, SessionOptions options);

/// In the order in which they run.
std::vector<std::string> pass_names();

/// Starts a profile that goes to no file.
void start_trace(const Session& session);

/// Whatever sequential runs `action` makes share their work out as for their session's threads, but do it all on the
/// calling one. A profile then says what each step would have saved.
void rehearse(const std::function<void()>& action);

/// Ends a profile, however it was started, and gives the Chrome trace in place of writing it.
std::string take_trace(const Session& session);

Tensor decode_npy(std::span<const std::byte> file);
std::string encode_npy(const Tensor& tensor);
std::string encode_pb(const NamedValue& value);

/// With the codecs of `ImageDecoder`, but upright, at full depth and with its alpha. Nothing if the bytes are no image.
std::optional<cpu::Image> decode_picture(std::span<const std::uint8_t> file);

/// Files that replace earlier ones together or not at all. Each holds a file descriptor until the set ends.
class FileSet {
public:
    FileSet();
    ~FileSet();

    void add(const std::filesystem::path& path, std::string_view contents);

    /// `publish` removes the file, unless the set has a new one for it.
    void remove(const std::filesystem::path& path);

    /// Returns the paths that were added.
    std::vector<std::string> publish();

private:
    std::vector<std::string> paths_;
    std::vector<std::unique_ptr<AtomicFile>> files_;
    std::vector<std::filesystem::path> outdated_;
};

/// For a program that is about to die: no file is left half written, and no more are written.
void abandon_files();

}  // namespace sardonyx::diagnostics
