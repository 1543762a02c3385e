#include "tools/onnx_run/inputs/npz_file.h"

#include <minizip/unzip.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <memory>
#include <system_error>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/inputs/matching.h"
#include "tools/onnx_run/refuse.h"

namespace onnx_run {
namespace {

constexpr std::string_view kExtension = ".npy";

std::string current_name(unzFile archive) {
    unz_file_info64 info{};
    std::string name(UINT16_MAX, '\0');
    if (unzGetCurrentFileInfo64(archive, &info, name.data(), name.size(), nullptr, 0, nullptr, 0) != UNZ_OK) {
        refuse("its list of contents is damaged");
    }
    name.resize(info.size_filename);
    return name.ends_with(kExtension) ? name.substr(0, name.size() - kExtension.size()) : name;
}

sardonyx::Tensor read_current(unzFile archive, const std::string& name) {
    std::vector<std::byte> bytes;
    std::array<std::byte, 1 << 16> block{};
    int count = unzOpenCurrentFile(archive) == UNZ_OK ? 1 : -1;
    while (count > 0) {
        count = unzReadCurrentFile(archive, block.data(), block.size());
        bytes.insert(bytes.end(), block.begin(), block.begin() + std::max(count, 0));
    }
    // Closing checks the checksum.
    if (count < 0 || unzCloseCurrentFile(archive) != UNZ_OK) {
        refuse("the array '{}' is damaged", name);
    }
    try {
        return sardonyx::diagnostics::decode_npy(bytes);
    } catch (const std::runtime_error& error) {
        refuse("the array '{}': {}", name, error.what());
    }
}

}  // namespace

std::vector<sardonyx::NamedValue> read_npz(const std::filesystem::path& path,
                                           std::span<const sardonyx::ValueInfo> inputs) {
    if (!std::ifstream(path)) {
        refuse("{}", std::generic_category().message(errno));
    }
    const std::unique_ptr<void, int (*)(unzFile)> archive(unzOpen64(path.c_str()), unzClose);
    unz_global_info64 contents{};
    if (archive == nullptr || unzGetGlobalInfo64(archive.get(), &contents) != UNZ_OK) {
        refuse("it is cut short, or not a zip archive as an .npz file is");
    }
    std::vector<sardonyx::NamedValue> values;
    for (int status = unzGoToFirstFile(archive.get()); status == UNZ_OK; status = unzGoToNextFile(archive.get())) {
        const std::string name = current_name(archive.get());
        const bool is_positional = name.starts_with("arr_") || (contents.number_entry == 1 && inputs.size() == 1);
        if (is_positional && find_declared(inputs, name) == nullptr) {
            values.push_back({"", read_current(archive.get(), name)});
        } else if (const sardonyx::ValueInfo* input = match_input(inputs, name)) {
            values.push_back({input->name, read_current(archive.get(), name)});
        }
    }
    return values;
}

}  // namespace onnx_run
