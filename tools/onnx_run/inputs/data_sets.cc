#include "tools/onnx_run/inputs/data_sets.h"

#include <algorithm>

#include "tools/onnx_run/inputs/matching.h"
#include "tools/onnx_run/refuse.h"

namespace onnx_run {

namespace fs = std::filesystem;

std::vector<fs::path> list_folder(const fs::path& folder, std::string_view prefix) {
    std::error_code error;
    const fs::directory_iterator listing(folder, error);
    if (error) {
        refuse("cannot read the folder '{}': {}", folder.string(), error.message());
    }
    std::vector<fs::path> entries;
    for (const fs::path& entry : listing) {
        if (entry.filename().string().starts_with(prefix)) {
            entries.push_back(entry);
        }
    }
    std::ranges::sort(entries);
    return entries;
}

std::vector<fs::path> list_numbered(const fs::path& folder, std::string_view prefix) {
    std::vector<fs::path> entries = list_folder(folder, prefix);
    std::ranges::stable_sort(entries, {}, [](const fs::path& entry) { return entry.native().size(); });
    return entries;
}

std::vector<sardonyx::NamedValue> load_data_set(const fs::path& folder, std::string_view role,
                                                std::span<const sardonyx::ValueInfo> declared) {
    std::vector<sardonyx::NamedValue> values;
    for (const fs::path& file : list_numbered(folder, fmt::format("{}_", role))) {
        if (file.extension() == ".pb") {
            values.push_back(load_declared(file, declared, values.size()));
        }
    }
    return values;
}

}  // namespace onnx_run
