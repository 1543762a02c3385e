#include "core/io/file_kinds.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

namespace sardonyx {
namespace {

using namespace std::string_view_literals;

struct Signature {
    std::size_t offset;
    std::string_view bytes;
    std::string_view kind;
};

constexpr std::string_view kPyTorch = "a PyTorch checkpoint or another pickle: export the model with torch.onnx.export";
constexpr std::string_view kWebPage = "an HTML page: download the file itself, not the page that shows it";

constexpr auto kBinarySignatures = std::to_array<Signature>({
    {4, "ORTM", "an .ort file, which is ONNX Runtime's own format: use the .onnx file that it was made from"},
    {4, "TFL3", "a TensorFlow Lite model: convert it first"},
    {0, "GGUF", "a GGUF file: use an ONNX export of the model"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model: convert it first"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x1f\x8b", "a gzip archive: unpack it first"},
    {0, "PK\x03\x04", "a ZIP archive: unpack it first"},
    {0, "\x80\x02", kPyTorch},
    {0, "\x80\x03", kPyTorch},
    {0, "\x80\x04", kPyTorch},
    {0, "\x80\x05", kPyTorch},
    // The top half of the length of a header, which is JSON.
    {4, "\0\0\0\0{"sv, "a safetensors file, which holds weights but no graph: use an ONNX export of the model"},
});

/// These are in lower case, and follow any blank space.
constexpr auto kTextSignatures = std::to_array<Signature>({
    {0, "version https://git-lfs", "a Git LFS pointer: run `git lfs pull` to fetch the file that it stands for"},
    {0, "<!doctype html", kWebPage},
    {0, "<html", kWebPage},
    {0, "<?xml", "XML, such as an OpenVINO model or a server's error message"},
    {0, "{", "JSON, such as a configuration or a server's error message"},
});

std::string_view find_kind(std::span<const Signature> signatures, std::string_view start) {
    const auto found = std::ranges::find_if(signatures, [&](const Signature& signature) {
        return start.size() > signature.offset && start.substr(signature.offset).starts_with(signature.bytes);
    });
    return found != signatures.end() ? found->kind : "";
}

}  // namespace

std::string_view mistaken_file_kind(std::span<const std::byte> file) {
    constexpr std::size_t kExaminedBytes = 512;
    std::string start(reinterpret_cast<const char*>(file.data()), std::min(file.size(), kExaminedBytes));
    if (start.starts_with("PK") && (start.find("/data.pkl") != std::string::npos || start.find("/data/") < 128)) {
        return kPyTorch;
    }
    if (const std::string_view kind = find_kind(kBinarySignatures, start); !kind.empty()) {
        return kind;
    }
    start.erase(0, start.find_first_not_of(" \t\r\n\xef\xbb\xbf"));
    std::ranges::transform(start, start.begin(), [](unsigned char letter) { return std::tolower(letter); });
    return find_kind(kTextSignatures, start);
}

}  // namespace sardonyx
