#include "tools/onnx_run/inputs/text_file.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <fstream>
#include <memory>
#include <ranges>
#include <sstream>
#include <system_error>

#include "tools/onnx_run/refuse.h"

namespace onnx_run {
namespace {

constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

std::string to_utf8(std::string bytes, const std::string& encoding) {
    iconv_t opened = iconv_open("UTF-8", encoding.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) == -1) {
        refuse("the encoding '{}' is unknown: `iconv -l` lists the known ones", encoding);
    }
    const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
    std::string text(4 * bytes.size(), '\0');
    char* source = bytes.data();
    char* target = text.data();
    std::size_t source_left = bytes.size();
    std::size_t target_left = text.size();
    iconv(converter.get(), &source, &source_left, &target, &target_left);
    text.resize(text.size() - target_left);
    if (source_left > 0 || text.find('\0') != std::string::npos) {
        const std::string_view readable = std::string_view(text).substr(0, text.find('\0'));
        refuse("line {} has a zero byte, or is not {} text: name the encoding, as with --encoding windows-1252",
               std::ranges::count(readable, '\n') + 1, encoding);
    }
    return text;
}

}  // namespace

std::string read_bytes(const std::filesystem::path& path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file || std::filesystem::is_directory(path)) {
        refuse("{}", std::generic_category().message(file ? EISDIR : errno));
    }
    std::ostringstream bytes;
    bytes << file.rdbuf();
    return std::move(bytes).str();
}

std::string read_text(const std::filesystem::path& path, const std::string& encoding) {
    std::string bytes = read_bytes(path);
    const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
    std::string text = bytes.starts_with(kUtf8Mark) ? to_utf8(bytes.substr(kUtf8Mark.size()), "UTF-8")
                                                    : to_utf8(std::move(bytes), is_utf16 ? "UTF-16" : encoding);
    // From the back, so that any number of carriage returns before a line feed belong to it.
    bool is_before_feed = false;
    for (char& letter : std::views::reverse(text)) {
        is_before_feed = letter == '\n' || (letter == '\r' && is_before_feed);
        letter = letter == '\r' && !is_before_feed ? '\n' : letter;
    }
    std::erase(text, '\r');
    return text;
}

}  // namespace onnx_run
