#include "tools/onnx_run/text_table.h"

#include <utf8proc.h>

#include <algorithm>

namespace onnx_run {
namespace {

/// The columns that UTF-8 text takes in a terminal. A byte that is no character takes one.
std::size_t width_of(std::string_view text) {
    std::size_t width = 0;
    while (!text.empty()) {
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t size =
            utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
        width += size > 0 ? utf8proc_charwidth(character) : 1;
        text.remove_prefix(size > 0 ? size : 1);
    }
    return width;
}

}  // namespace

std::string align_columns(const TextRows& rows, std::string_view alignment) {
    std::vector<std::size_t> widths(alignment.size());
    for (const std::vector<std::string>& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths.at(column) = std::max(widths.at(column), width_of(row[column]));
        }
    }
    std::string text;
    for (const std::vector<std::string>& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - width_of(row[column]), ' ');
            line += "  " + (alignment[column] == '>' ? padding + row[column] : row[column] + padding);
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

}  // namespace onnx_run
