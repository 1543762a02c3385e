#include "core/atomic_file.h"
#include "core/fail.h"
#include "core/mapped_file.h"
#include "core/npy.h"
#include "graph/onnx/tensor_file.h"
#include "sardonyx/value.h"

namespace sardonyx {
namespace {

bool is_npy(const std::filesystem::path& path) {
    require(path.extension() == ".npy" || path.extension() == ".pb", "'{}' must end in .npy or .pb", path.string());
    return path.extension() == ".npy";
}

}  // namespace

NamedValue load_value(const std::filesystem::path& path) {
    if (!is_npy(path)) {
        return read_tensor_file(path);
    }
    const MappedFile file(path);
    try {
        return {"", decode_npy(file.bytes())};
    } catch (...) {
        rethrow_with_context(fmt::format("cannot read a tensor from '{}'", path.string()));
    }
}

void save_value(const std::filesystem::path& path, const NamedValue& value) {
    const Tensor& tensor = value.value.tensor();
    write_file_atomically(path, is_npy(path) ? encode_npy(tensor) : encode_tensor_file(value.name, tensor));
}

}  // namespace sardonyx
