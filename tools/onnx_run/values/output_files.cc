#include "tools/onnx_run/values/output_files.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/values/output_table.h"

namespace onnx_run {
namespace {

namespace diagnostics = sardonyx::diagnostics;
namespace fs = std::filesystem;
using sardonyx::Value;

/// File systems allow 255 bytes, and a number and an extension are yet to come.
constexpr std::size_t kLongestStem = 240;

/// A name that stays inside the output folder whatever the model calls its outputs, and that is not yet `taken`.
std::string claim_file_stem(std::string name, std::set<std::string>& taken) {
    const auto is_unsafe = [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '-' && letter != '.';
    };
    std::ranges::replace_if(name, is_unsafe, '_');
    if (name.empty() || name.starts_with('.')) {
        name.insert(name.begin(), '_');
    }
    name.resize(std::min(name.size(), kLongestStem));
    std::string stem = name;
    for (int copy = 2; !taken.insert(stem).second; ++copy) {
        stem = fmt::format("{}_{}", name, copy);
    }
    return stem;
}

bool fits_npy(const Value& value) {
    if (value.kind() != Value::Kind::kTensor) {
        return false;
    }
    // NumPy has every type that ONNX numbered before bfloat16, but its strings have a fixed length.
    const sardonyx::ElementType type = value.tensor().type();
    return type != sardonyx::ElementType::kString && type < sardonyx::ElementType::kBFloat16;
}

}  // namespace

void make_folder(const fs::path& folder) {
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) {
        refuse("cannot make the folder '{}': {}", folder.string(), error.message());
    }
}

void add_output_files(std::span<const sardonyx::NamedValue> outputs, const fs::path& folder, std::string_view format,
                      diagnostics::FileSet& files) {
    make_folder(folder);
    if (format == "csv") {
        files.add(folder / "outputs.csv", to_csv(outputs));
        return;
    }
    std::set<std::string> taken;
    for (const sardonyx::NamedValue& output : outputs) {
        const std::string stem = claim_file_stem(output.name, taken);
        if (format == "npy" && fits_npy(output.value)) {
            files.add(folder / (stem + ".npy"), diagnostics::encode_npy(output.value.tensor()));
        } else {
            files.add(folder / (stem + ".pb"), diagnostics::encode_pb(output));
        }
    }
}

}  // namespace onnx_run
