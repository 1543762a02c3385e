#include <algorithm>
#include <cctype>
#include <string>

#include "core/fail.h"
#include "core/io/atomic_file.h"
#include "core/io/file_loader.h"
#include "core/io/npy.h"
#include "graph/onnx/format/value_file.h"
#include "sardonyx/value.h"

namespace sardonyx {
namespace {

bool is_npy(const std::filesystem::path& path) {
    std::string extension = path.extension().string();
    std::ranges::transform(extension, extension.begin(), [](unsigned char letter) { return std::tolower(letter); });
    require(extension == ".npy" || extension == ".pb", "'{}' must end in .npy or .pb", path.string());
    return extension == ".npy";
}

NamedValue read_npy_file(const std::filesystem::path& path) {
    const StoredBytes file(std::make_shared<FileLoader>(), path);
    try {
        return {"", decode_npy(file)};
    } catch (...) {
        rethrow_with_context(fmt::format("cannot read a tensor from '{}'", path.string()));
    }
}

}  // namespace

NamedValue load_value(const std::filesystem::path& path) {
    return is_npy(path) ? read_npy_file(path) : read_value_file(path, ValueType{});
}

NamedValue load_value(const std::filesystem::path& path, std::string_view type) {
    const ValueType wanted = parse_value_type(type);
    NamedValue loaded = is_npy(path) ? read_npy_file(path) : read_value_file(path, wanted);
    if (!wanted.admits(loaded.value)) {
        fail(ErrorCode::kInvalidArgument, "'{}' holds {}, not {}", path.string(), describe_type(loaded.value), type);
    }
    return loaded;
}

void save_value(const std::filesystem::path& path, const NamedValue& value) {
    if (is_npy(path) && value.value.kind() != Value::Kind::kTensor) {
        fail(ErrorCode::kInvalidArgument, "'{}' cannot hold {}: use a .pb file", path.string(),
             describe_type(value.value));
    }
    write_file_atomically(path, is_npy(path) ? encode_npy(value.value.tensor()) : encode_value_file(value));
}

}  // namespace sardonyx
