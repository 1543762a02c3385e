#include "tools/onnx_run/inputs/table_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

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
    const std::size_t count = std::min(input.width.value_or(header_size), header_size + 1);
    std::vector<std::string> names;
    while (names.size() < count && (input.width || has(element_name(first + names.size())))) {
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

std::ptrdiff_t count_numbers(const CsvRow& row) {
    return std::ranges::count_if(row.cells, [](const std::string& cell) {
        return plain_number(cell, DecimalMark::kPoint) || plain_number(cell, DecimalMark::kComma);
    });
}

std::ptrdiff_t count_values(const CsvRow& row) {
    return std::ssize(row.cells) - std::ranges::count_if(row.cells, is_missing);
}

std::vector<double> integers_of(const CsvRow& row) {
    std::vector<double> integers;
    for (const std::string& cell : row.cells) {
        if (const std::optional<std::int64_t> integer = parse_integer(cell)) {
            integers.push_back(static_cast<double>(*integer));
        }
    }
    return integers;
}

/// Whether a row's numbers may be names: they are years, count from zero as pandas writes them, or are evenly spaced
/// integers above a row that has none.
bool may_be_header(const CsvRow& row, const CsvRow& next) {
    const auto are_years = [](const std::vector<double>& numbers) {
        return !numbers.empty() && std::ranges::min(numbers) >= 1800 && std::ranges::max(numbers) <= 2100;
    };
    const std::vector<double> names = integers_of(row);
    const double step = names.size() > 1 ? names[1] - names[0] : 0;
    const auto is_uneven = [&](double left, double right) { return right - left != step; };
    const bool is_even = step != 0 && std::ranges::adjacent_find(names, is_uneven) == names.end();
    const bool is_series = is_even && (names.size() > 2 || std::abs(step) == 1);
    const bool is_unlike_next = names.size() > 2 && count_numbers(next) > 0 && integers_of(next).empty();
    return std::ssize(names) == count_numbers(row) &&
           (is_series ? are_years(names) || (names[0] == 0 && step == 1) || is_unlike_next
                      : are_years(names) && !are_years(integers_of(next)));
}

/// Text above the numbers is a title or a header. A row with a number just above them is data, however damaged.
std::optional<CsvRow> take_header(std::vector<CsvRow>& rows, const TableInput& input) {
    auto first = std::ranges::find_if(rows, [](auto& row) { return 2 * count_numbers(row) > count_values(row); });
    if (first == rows.end()) {
        refuse("it has no rows of numbers");
    }
    const bool is_wide = input.width.value_or(first->width()) > 1;
    while (first != rows.begin() && (count_numbers(first[-1]) > 0 || count_values(first[-1]) == 0)) {
        --first;
    }
    std::optional<CsvRow> header;
    for (const CsvRow& row : std::span(rows.begin(), first)) {
        if (row.width() > (is_wide ? 1 : 0) && (!header || count_values(row) >= count_values(*header))) {
            header = row;
        }
    }
    // Empty rows below a mere title only set it apart.
    const bool has_title = !header && first != rows.begin();
    rows.erase(rows.begin(), has_title ? std::ranges::find_if(first, rows.end(), &CsvRow::width) : first);
    return header;
}

Table take_all_columns(std::vector<CsvRow> rows, const TableInput& input, bool may_have_header) {
    if (input.info.element_type != sardonyx::ElementType::kString) {
        std::erase_if(rows, [](const CsvRow& row) { return row.text.starts_with("# "); });
    }
    const std::optional<CsvRow> header = may_have_header ? take_header(rows, input) : std::nullopt;
    const auto first = std::ranges::find_if(rows, &CsvRow::width);
    if (first == rows.end()) {
        refuse("it has no rows of values");
    }
    if (may_have_header && !header && may_be_header(*first, first + 1 != rows.end() ? first[1] : *first)) {
        refuse("line {} could be a header or data: give --columns {} or --no-header", first->line,
               fmt::to_string(fmt::join(std::span(first->cells).subspan(first->cells.front().empty() ? 1 : 0), ",")));
    }
    // A column without a name is an index or a gap. Without a header, the first row may end in missing values.
    const CsvRow& top = header ? *header : *first;
    Columns columns;
    for (std::size_t column = 0; column < top.cells.size(); ++column) {
        if (header ? !top.cells[column].empty() : column < std::max(top.width(), input.width.value_or(0))) {
            columns.push_back(column);
        }
    }
    if (columns.size() != input.width.value_or(columns.size())) {
        refuse("input '{}' takes {} columns, but line {} has {}: choose them with --columns", input.info.name,
               *input.width, top.line, columns.size());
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
