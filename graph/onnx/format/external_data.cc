#include "graph/onnx/format/external_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/fail.h"

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

const std::string* find_entry(const proto::Tensor& tensor, std::string_view key) {
    const auto entry = std::ranges::find(tensor.external_data(), key, &proto::Entry::key);
    return entry != tensor.external_data().end() ? &entry->value() : nullptr;
}

size_t number_entry(const proto::Tensor& tensor, std::string_view key, size_t fallback) {
    const std::string* text = find_entry(tensor, key);
    if (text == nullptr) {
        return fallback;
    }
    size_t number = 0;
    const char* end = text->data() + text->size();
    const std::from_chars_result parsed = std::from_chars(text->data(), end, number);
    if (parsed.ec != std::errc() || parsed.ptr != end) {
        fail(ErrorCode::kInvalidModel, "the {} of its external data is '{}', not a count of bytes", key, *text);
    }
    return number;
}

fs::path resolved(const fs::path& path) {
    std::error_code error;
    fs::path result = fs::canonical(path, error);
    if (error) {
        fail(ErrorCode::kFileError, "cannot read '{}': {}", path.string(), error.message());
    }
    return result;
}

bool lies_under(const fs::path& path, const fs::path& folder) {
    return std::ranges::mismatch(folder, path).in1 == folder.end();
}

}  // namespace

StoredBytes ExternalData::find(const proto::Tensor& tensor, size_t size) {
    const std::string* location = find_entry(tensor, "location");
    if (location == nullptr || location->empty()) {
        fail(ErrorCode::kInvalidModel, "its external data has no location");
    }
    if (location->find('\0') != std::string::npos) {
        // Escaped, because a NUL would end the message.
        fail(ErrorCode::kInvalidModel, "the location of its external data, {:?}, has a NUL in it", *location);
    }
    const size_t offset = number_entry(tensor, "offset", 0);
    const size_t length = number_entry(tensor, "length", size);
    if (length != size) {
        fail(ErrorCode::kInvalidModel, "its external data has a length of {} bytes, but its shape needs {}", length,
             size);
    }
    const StoredBytes& whole = open(*location);
    if (offset > whole.size() || size > whole.size() - offset) {
        if (const std::string_view kind = whole.mistaken_kind(); !kind.empty()) {
            fail(ErrorCode::kInvalidModel, "its external data '{}' is too short, and looks like {}", *location, kind);
        }
        fail(ErrorCode::kInvalidModel, "it needs {} bytes at offset {} of '{}', which has only {}", size, offset,
             *location, whole.size());
    }
    StoredBytes part = whole.part(offset, size);
    part.mark_as_used();
    return part;
}

const StoredBytes& ExternalData::open(const std::string& location) {
    if (const auto known = files_.find(location); known != files_.end()) {
        return known->second;
    }
    const fs::path relative = fs::path(location).lexically_normal();
    if (relative.is_absolute() || *relative.begin() == "..") {
        fail(ErrorCode::kInvalidModel, "its external data '{}' must be a relative path inside the model's folder",
             location);
    }
    const StoredBytes file =
        sources_.in_memory.empty() ? find_on_disk(location, relative) : find_in_memory(location, relative);
    return files_.emplace(location, file).first->second;
}

StoredBytes ExternalData::find_in_memory(const std::string& location, const fs::path& relative) const {
    // Falling back on the disk would hide a misspelt name behind other weights.
    const auto given = sources_.in_memory.find(relative);
    require(given != sources_.in_memory.end(),
            "its external data '{}' is not among the files that were given in memory", location);
    return StoredBytes(given->second.contents);
}

StoredBytes ExternalData::find_on_disk(const std::string& location, const fs::path& relative) const {
    require(model_path_ || !sources_.folder.empty(),
            "its external data is in '{}', so load the model from a path, or give that file's folder or contents",
            location);
    const auto own_folder = [&] { return fs::absolute(*model_path_).parent_path(); };
    const fs::path folder = sources_.folder.empty() ? own_folder() : sources_.folder;
    const fs::path target = resolved(folder / relative);
    // In a download cache the model and its data are links that lie side by side, and lead into one other folder.
    const auto is_cached_with_model = [&] {
        return model_path_ && resolved(folder) == resolved(own_folder()) &&
               lies_under(target, resolved(*model_path_).parent_path());
    };
    if (!lies_under(target, resolved(folder)) && !is_cached_with_model()) {
        fail(ErrorCode::kInvalidModel, "its external data '{}' is a link that leads outside {}", location,
             sources_.folder.empty() ? "the model's folder" : "the folder that was given for it");
    }
    return {loader_, target, maps_files_};
}

}  // namespace sardonyx
