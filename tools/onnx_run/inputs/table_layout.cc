#include "tools/onnx_run/inputs/table_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "tools/onnx_run/inputs/cells.h"
#include "tools/onnx_run/inputs/name_index.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

constexpr std::size_t kRowsSearchedForHeader = 50;

/// The names that the user chose, the input's own, or those of its elements: `x_0`, `x_1` and so on.
std::vector<std::string> names_to_find(const TableInput& input, const NameIndex& header, std::size_t header_size) {
    const auto element_name = [&](std::size_t index) { return fmt::format("{}_{}", input.info.name, index); };
    const auto has = [&](const std::string& name) { return !header.find(name).empty(); };
    if (!input.names.empty() || (input.width.value_or(1) == 1 && (has(input.info.name) || !has(element_name(0))))) {
        return input.names.empty() ? std::vector{input.info.name} : input.names;
    }
    // Numbering may start at 1. One name beyond the header's size is enough to show that some are missing.
    const std::size_t first = !has(element_name(0)) && has(element_name(1)) ? 1 : 0;
    const std::size_t limit = std::min(input.width.value_or(header_size), header_size + 1);
    std::vector<std::string> names;
    while (names.size() < limit && (input.width || has(element_name(first + names.size())))) {
        names.push_back(element_name(first + names.size()));
    }
    return names;
}

struct HeaderMatch {
    const CsvRow* row = nullptr;
    std::vector<Columns> columns;
    std::size_t found_count = 0;
    std::vector<std::string> missing;
};

HeaderMatch match_header(const CsvRow& row, std::span<const TableInput> inputs) {
    const NameIndex header(row.cells);
    HeaderMatch match{.row = &row};
    for (const TableInput& input : inputs) {
        const std::vector<std::string> names = names_to_find(input, header, row.cells.size());
        Columns columns;
        for (const std::string& name : names) {
            const Columns found = header.find(name);
            if (found.size() > 1) {
                refuse("line {}: columns {} and {} could both be '{}': rename one", row.line, found[0] + 1,
                       found[1] + 1, name);
            }
            columns.insert(columns.end(), found.begin(), found.end());
            if (found.empty() && input.is_required) {
                match.missing.push_back(name);
            }
        }
        match.found_count += columns.size();
        match.columns.push_back(columns.size() == names.size() ? columns : Columns());
    }
    return match;
}

/// Not what stands in for one, such as `NA`, `?` or a spreadsheet's `#DIV/0!`.
bool is_value(std::string_view cell) {
    const bool is_error = cell.starts_with('#') && (cell.ends_with('!') || cell.ends_with('?'));
    return !is_missing(cell) && !is_error && cell.find_first_not_of("?#*.-\u2013\u2014") != std::string_view::npos;
}

bool is_year(std::string_view cell) {
    const std::int64_t year = parse_integer(cell.substr(0, cell.find_first_of(".,"))).value_or(0);
    return year >= 1800 && year <= 2100 && cell.find_first_not_of(".,0", 4) == std::string_view::npos;
}

std::ptrdiff_t count(const CsvRow& row, bool (*is_counted)(std::string_view)) {
    return std::ranges::count_if(row.cells, is_counted);
}

/// Whether the first of the records may be names: text as full as the header, or years in order or above other numbers.
/// With no header, so may integers that count from zero, as pandas writes them, or that stand above fractions.
bool may_be_header(std::span<const CsvRow> rows, const std::optional<CsvRow>& header) {
    auto numbers = rows[0].cells | std::views::filter(is_number);
    const std::ptrdiff_t size = std::ranges::distance(numbers);
    if (size == 0) {
        return header && count(rows[0], is_value) >= count(*header, is_value);
    }
    const auto is_integer = [](const std::string& cell) { return parse_integer(cell).has_value(); };
    const auto next = std::ranges::find_if(rows.begin() + 1, rows.end(), &CsvRow::width);
    const bool is_above_fractions = std::ranges::all_of(numbers, is_integer) && next != rows.end() &&
                                    count(*next, is_number) > 0 && std::ranges::none_of(next->cells, is_integer);
    const auto has_others = [](const CsvRow& row) { return count(row, is_year) < count(row, is_number); };
    const std::int64_t start = parse_integer(numbers.front().substr(0, 4)).value_or(0);
    const auto series = std::views::iota(start, start + size);
    const bool counts = !header && size > 1 && std::ranges::equal(numbers, series, std::equal_to(), parse_integer);
    if (has_others(rows[0])) {
        return (counts && start == 0) || (!header && size > 2 && is_above_fractions);
    }
    const bool is_sorted = std::ranges::is_sorted(numbers) || std::ranges::is_sorted(numbers, std::greater());
    const bool is_unlike_rest = header && size == 1 ? is_above_fractions : std::ranges::any_of(rows, has_others);
    return counts || (size > 2 && is_sorted) || is_unlike_rest;
}

/// The header is the first of the widest rows of text, unless an empty row sets that apart from another as a title.
/// All below it is data, however damaged, and so is a row with a number just above the numbers.
std::optional<CsvRow> take_header(std::vector<CsvRow>& rows, const TableInput& input) {
    auto first = std::ranges::find_if(rows, [](auto& row) { return 2 * count(row, is_number) > count(row, is_value); });
    if (first == rows.end()) {
        refuse("it has no rows of numbers");
    }
    const std::size_t size = first->cells.size();
    const bool is_wide = size > 1 && input.width.value_or(is_number(first->text) ? 1 : first->width()) > 1;
    while (first != rows.begin() && (count(first[-1], is_number) > 0 || count(first[-1], is_value) == 0)) {
        --first;
    }
    std::optional<CsvRow> header;
    // Empty rows below a mere title only set it apart.
    auto records = first == rows.begin() ? first : std::ranges::find_if(first, rows.end(), &CsvRow::width);
    bool is_apart = false;
    for (auto row = rows.begin(); row != first; ++row) {
        const std::size_t to_beat = header ? std::min(header->width(), size) - (is_apart ? 1 : 0) : (is_wide ? 1 : 0);
        is_apart = is_apart || row->width() == 0;
        if (std::min(row->width(), size) > to_beat) {
            header = *row;
            records = row + 1;
            is_apart = false;
        }
    }
    rows.erase(rows.begin(), records);
    return header;
}

Table take_all_columns(std::vector<CsvRow> rows, const TableInput& input, bool may_have_header) {
    if (input.info.element_type != sardonyx::ElementType::kString) {
        rows.erase(rows.begin(), std::ranges::find_if_not(rows, &CsvRow::has_comment_mark));
    }
    const std::optional<CsvRow> header = may_have_header ? take_header(rows, input) : std::nullopt;
    const auto first = std::ranges::find_if(rows, &CsvRow::width);
    if (first == rows.end()) {
        refuse("it has no rows of values");
    }
    if (may_have_header && may_be_header({first, rows.end()}, header)) {
        const auto flag = [](const CsvRow& row) {
            return fmt::format("--columns {}", fmt::join(row.cells | std::views::filter(std::ranges::size), ","));
        };
        refuse("line {} could be a header or data: give {} or {}", first->line, flag(*first),
               header ? flag(*header) : "--no-header");
    }
    // A column without a name is an index or a gap. Without a header, the first row may end in missing values.
    const CsvRow& top = header ? *header : *first;
    Columns columns;
    for (std::size_t column = 0; column < top.cells.size(); ++column) {
        if (header ? !top.cells[column].empty() : column < std::max(top.width(), input.width.value_or(0))) {
            columns.push_back(column);
        }
    }
    return {.header = header, .rows = std::move(rows), .columns = {columns}, .is_by_position = true};
}

}  // namespace

Table lay_out_table(std::vector<CsvRow> rows, std::span<const TableInput> inputs, bool may_have_header) {
    if (std::ranges::none_of(rows, &CsvRow::width)) {
        refuse("it is empty");
    }
    HeaderMatch best;
    for (std::size_t index = 0; may_have_header && index < std::min(rows.size(), kRowsSearchedForHeader); ++index) {
        HeaderMatch match = match_header(rows[index], inputs);
        if (match.missing.empty() && match.found_count > 0) {
            Table table{.header = rows[index], .rows = std::move(rows), .columns = match.columns};
            table.rows.erase(table.rows.begin(), table.rows.begin() + static_cast<std::ptrdiff_t>(index) + 1);
            return table;
        }
        if (best.row == nullptr || best.row->width() == 0 || match.found_count > best.found_count) {
            best = std::move(match);
        }
    }
    const TableInput& first = inputs.front();
    const bool is_alone = inputs.size() == 1 || !inputs[1].is_required;
    const bool has_text = first.info.element_type == sardonyx::ElementType::kString;
    if (is_alone && (!may_have_header || (first.names.empty() && !has_text))) {
        return take_all_columns(std::move(rows), first, may_have_header);
    }
    if (!may_have_header) {
        refuse("without a header it can hold only one input: say which, as with --input {}=FILE", first.info.name);
    }
    refuse("no column is called '{}': line {} has '{}'. Rename them, or choose columns with --columns",
           fmt::to_string(fmt::join(best.missing, "' or '")), best.row->line,
           fmt::to_string(fmt::join(best.row->cells, "', '")));
}

}  // namespace onnx_run
