#include "tools/onnx_run/report.h"

#include <cstdio>

#include "tools/onnx_run/refuse.h"

namespace onnx_run {
namespace {

/// It rises when a field changes its meaning or goes away, not when one is added.
constexpr int kJsonVersion = 1;

}  // namespace

Report::Report(std::string_view command, bool is_json) : is_json_(is_json) {
    set("version", kJsonVersion);
    set("command", command);
}

void Report::set(std::string_view key, Json value) {
    fields_[std::string(key)] = std::move(value);
}

void Report::wrote(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
        print("wrote {}\n", path);
    }
    set("files", paths);
}

void Report::write(std::string_view text) const {
    if (!is_json_) {
        std::fwrite(text.data(), 1, text.size(), stdout);
        std::fflush(stdout);
    }
}

void Report::finish() {
    if (is_json_) {
        std::puts(json_text(std::move(fields_)).c_str());
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
        refuse("cannot write to standard output");
    }
}

}  // namespace onnx_run
