#include "tools/onnx_run/inputs/csv_rows.h"

#include <algorithm>
#include <functional>
#include <map>

#include "tools/onnx_run/inputs/cells.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

constexpr std::string_view kHint = "sep=";
constexpr std::size_t kBytesSampled = 1 << 20;

bool has_hint(std::string_view text) {
    return text.starts_with(kHint) && text.find('\n') == kHint.size() + 1;
}

/// Adds the cell at `start` to the row, and gives the position of what ends it.
std::size_t read_cell(std::string_view text, std::size_t start, char separator, CsvRow& row) {
    const auto is_end = [&](char letter) { return letter == separator || letter == '\n'; };
    const auto end_from = [&](size_t at) { return std::find_if(text.begin() + at, text.end(), is_end) - text.begin(); };
    start = std::min(text.find_first_not_of(' ', start), text.size());
    if (text.substr(start).starts_with('"')) {
        std::string cell;
        // A doubled quote ends one stretch and starts the next. Each is taken with its closing quote.
        std::size_t next = start;
        while (next < text.size() && text[next] == '"') {
            const std::size_t closing = std::min(text.find('"', next + 1), text.size());
            cell += text.substr(next + 1, closing - next);
            next = closing + 1;
        }
        row.has_open_quote |= next > text.size();
        if (next <= text.size() && trimmed(text.substr(next, end_from(next) - next)).empty()) {
            cell.pop_back();
            row.has_quoted_tab |= separator == '\t' && cell.find('\t') != std::string::npos;
            row.cells.push_back(std::move(cell));
            return end_from(next);
        }
    }
    row.cells.emplace_back(trimmed(text.substr(start, end_from(start) - start)));
    return end_from(start);
}

}  // namespace

std::size_t CsvRow::width() const {
    return std::find_if_not(cells.rbegin(), cells.rend(), std::mem_fn(&std::string::empty)).base() - cells.begin();
}

char detect_separator(std::string_view text, bool may_be_space, bool is_one_column) {
    const auto is_plain = [](auto& cell) { return plain_number(cell, DecimalMark::kPoint) || is_missing(cell); };
    char best = ',';
    std::size_t best_count = 0;
    // The comma is last, and so loses a tie, because it may be a decimal mark. Spaces separate only numbers.
    for (const char separator : std::string_view(may_be_space ? " ;\t|," : ";\t|,")) {
        std::map<std::size_t, std::size_t> rows_by_size;
        for (const CsvRow& row : split_csv(text.substr(0, kBytesSampled), separator)) {
            const bool fits = separator != ' ' || (row.width() > 1 && std::ranges::all_of(row.cells, is_plain) &&
                                                   !(is_one_column && is_number(row.text)));
            if (fits && row.cells.size() > 1 && ++rows_by_size[row.cells.size()] > best_count) {
                best = separator;
                best_count = rows_by_size[row.cells.size()];
            }
        }
    }
    return has_hint(text) ? text[kHint.size()] : best;
}

std::vector<CsvRow> split_csv(std::string_view text, char separator) {
    std::vector<CsvRow> rows;
    std::size_t line = has_hint(text) ? 2 : 1;
    for (std::size_t start = has_hint(text) ? kHint.size() + 2 : 0; start < text.size();) {
        CsvRow& row = rows.emplace_back(CsvRow{.line = line});
        // NumPy writes a header as a comment, whose mark is no column.
        const bool has_mark = separator == ' ' && text.substr(start).starts_with("# ");
        std::size_t end = read_cell(text, start + (has_mark ? 1 : 0), separator, row);
        while (end < text.size() && text[end] != '\n') {
            end = read_cell(text, end + 1, separator, row);
        }
        row.text = text.substr(start, end - start);
        line += 1 + std::ranges::count(row.text, '\n');
        start = end + 1;
    }
    return rows;
}

}  // namespace onnx_run
