#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace onnx_run {

struct CsvRow {
    std::size_t line;       ///< Where it starts, counted from 1.
    std::string_view text;  ///< As the file has it.
    std::vector<std::string> cells;
    bool has_open_quote = false;  ///< One that nothing in the rest of the file closes.
    bool has_quoted_tab = false;  ///< Where tabs separate the cells.

    /// Without the empty cells at its end.
    [[nodiscard]] std::size_t width() const;
    [[nodiscard]] bool is_empty() const { return width() == 0 && !text.starts_with('"'); }
    [[nodiscard]] bool is_blank() const { return cells.size() == 1 && is_empty(); }
    [[nodiscard]] bool has_comment_mark() const { return text.starts_with("# "); }
};

/// What a first line such as `sep=;` says, or else the separator that gives most rows one width. Where
/// `is_one_column` is expected, spaces that could mark thousands do.
char detect_separator(std::string_view text, bool may_be_space, bool is_one_column);

/// Splits text by the rules of RFC 4180, and leaves out the spaces around a cell. A quote that does not enclose a whole
/// cell is part of its text. With a `separator` of zero, each row is one cell.
std::vector<CsvRow> split_csv(std::string_view text, char separator);

}  // namespace onnx_run
