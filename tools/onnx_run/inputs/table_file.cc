#include "tools/onnx_run/inputs/table_file.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <ranges>
#include <utility>

#include "tools/onnx_run/inputs/cells.h"
#include "tools/onnx_run/inputs/table_layout.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/warn.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

using sardonyx::ElementType;
using sardonyx::ValueInfo;

std::vector<TableInput> choose_inputs(std::span<const ValueInfo> declared, std::size_t required_count,
                                      const TableFlags& flags) {
    std::vector<TableInput> inputs;
    for (const ValueInfo& info : declared) {
        std::size_t width = info.shape ? 1 : 0;
        for (std::size_t axis = 1; info.shape && axis < info.shape->size(); ++axis) {
            width *= (*info.shape)[axis].size.value_or(0);
        }
        if (info.element_type != ElementType::kUndefined) {
            inputs.push_back(
                {info, width > 0 ? std::optional(width) : std::nullopt, {}, &info < declared.data() + required_count});
        }
    }
    if (inputs.empty()) {
        refuse("the model has no input left that a table could fill");
    }
    std::vector<Assignment> choices(flags.columns.size());
    std::ranges::transform(flags.columns, choices.begin(), split_assignment);
    // Those without a name go to the inputs that the others leave.
    std::ranges::stable_partition(choices, [](const Assignment& choice) { return !choice.name.empty(); });
    for (const Assignment& choice : choices) {
        const auto chosen = std::ranges::find_if(inputs, [&](const TableInput& input) {
            return choice.name.empty() ? input.names.empty() : input.info.name == choice.name;
        });
        if (chosen != inputs.end()) {
            chosen->names = split(choice.text, ',');
            chosen->is_required = true;
        } else if (choice.name.empty()) {
            refuse("no input is left for --columns {}: the columns of one input go in one flag, between commas",
                   choice.text);
        }
    }
    return inputs;
}

std::string locate(const Table& table, const CsvRow& row, std::size_t column) {
    return table.header ? fmt::format("line {}, column '{}'", row.line, table.header->cells[column])
                        : fmt::format("line {}, column {}", row.line, column + 1);
}

void warn_of_first(std::span<const CsvRow> rows, const auto& is_doubtful, std::string_view doubt) {
    if (const auto row = std::ranges::find_if(rows, is_doubtful); row != rows.end()) {
        warn("line {} {}", row->line, doubt);
    }
}

/// Two stray quotes look like one cell of several lines. Only CSV has a standard that says it is one.
std::vector<CsvRow> split_rows(std::string_view text, char separator, bool is_csv) {
    std::vector<CsvRow> rows = split_csv(text, separator);
    const auto has_lines = [](const CsvRow& row) { return row.text.find('\n') != std::string_view::npos; };
    for (const CsvRow& row : rows) {
        const bool is_tsv = separator == '\t' || (row.cells.size() == 1 && !is_csv);
        if (is_tsv ? has_lines(row) && (row.has_quoted_tab || row.cells.size() == 1) : row.has_open_quote) {
            refuse("line {} opens a quote that it does not close: remove it, or save the table again as CSV", row.line);
        }
    }
    warn_of_first(rows, has_lines, "opens a quote that makes one row of several lines");
    return rows;
}

bool says_total(const std::string& cell) {
    const std::string word = lower_case(cell.substr(0, cell.find(':')));
    return word == "total" || word == "totals" || word == "grand total" || word == "sum";
}

/// "Total" may be a name. The last row holds totals only if no input reads the word, and all else in it is sums.
bool ends_in_totals(std::span<const CsvRow> rows, const std::vector<Columns>& used) {
    const CsvRow& last = rows.back();
    const auto adds_up = [&](std::size_t column, DecimalMark mark) {
        double sum = 0;
        double total = 0;
        for (const CsvRow& row : rows) {
            const auto plain = column < row.cells.size() ? plain_number(row.cells[column], mark) : std::nullopt;
            sum += std::exchange(total, parse_real(plain.value_or("")).value_or(&row == &last ? NAN : 0));
        }
        return std::abs(sum - total) <= 1e-9 * std::abs(sum);
    };
    // Zeros, and one or two rows, add up by chance too often.
    const bool is_telling =
        std::ranges::count_if(rows, &CsvRow::width) > 3 && last.text.find_first_of("123456789") < last.text.size();
    return std::ranges::all_of(std::views::iota(std::size_t{0}, last.width()), [&](std::size_t column) {
        const bool is_used = std::ranges::count(used | std::views::join, column) > 0;
        const bool is_sum = adds_up(column, DecimalMark::kPoint) || adds_up(column, DecimalMark::kComma);
        return last.cells[column].empty() ||
               (is_used ? is_sum && is_telling : is_sum || says_total(last.cells[column]));
    });
}

/// Leaves one row for each record, with every cell that is read. A row without values is a record if others follow,
/// because leaving it out would shift them. So is a blank line, if that is how the table would write one.
void keep_records(Table& table, bool has_text, char separator) {
    std::vector<CsvRow>& rows = table.rows;
    // With further cells, or where text is read, the mark may begin a record's name.
    const auto is_comment = [&](const CsvRow& row) {
        return row.has_comment_mark() && (separator == ' ' || (row.cells.size() == 1 && !has_text));
    };
    warn_of_first(rows, is_comment, "is left out as a comment");
    std::erase_if(rows, is_comment);
    auto last = std::ranges::find_if_not(rows.rbegin(), rows.rend(), &CsvRow::is_empty);
    if (last != rows.rend() && std::ranges::any_of(last->cells, says_total)) {
        const bool has_totals = ends_in_totals({rows.begin(), last.base()}, table.columns);
        warn("line {} is {}", last->line,
             has_totals ? "left out: it holds totals" : "read as a record: remove it if it holds totals");
        last = std::ranges::find_if_not(last + (has_totals ? 1 : 0), rows.rend(), &CsvRow::is_empty);
    }
    const auto has_empty_cells = [](const CsvRow& row) { return row.is_empty() && !row.is_blank(); };
    warn_of_first({last.base(), rows.end()}, has_empty_cells, "is left out: no value follows it");
    rows.erase(last.base(), rows.end());
    if (rows.empty()) {
        refuse("it has a header but no rows");
    }
    auto used = table.columns | std::views::join;
    const std::size_t needed = used.empty() ? 0 : std::ranges::max(used) + 1;
    const std::size_t allowed = table.header ? table.header->cells.size() : needed;
    std::erase_if(rows, [&](const CsvRow& row) { return allowed > 1 && row.is_blank(); });
    for (CsvRow& row : rows) {
        row.cells.resize(std::max(row.cells.size(), row.width() == 0 ? needed : 0));
        if (row.cells.size() < (row.has_quoted_tab ? allowed : needed) || row.width() > allowed) {
            refuse("line {} has {} cells between {:?} separators, but the table has {} columns", row.line,
                   row.cells.size(), separator, allowed);
        }
    }
    warn_of_first(rows, &CsvRow::is_empty, "has no values, and is read as a record that lacks them");
}

/// A cell that is a number with only one of the marks decides for the whole table.
DecimalMark detect_decimal_mark(const Table& table, const Columns& numeric, char separator) {
    std::string point;
    std::string comma;
    std::string ambiguous;
    for (const CsvRow& row : table.rows) {
        for (const std::size_t column : numeric) {
            const std::string& cell = row.cells[column];
            const auto with_point = plain_number(cell, DecimalMark::kPoint);
            const auto with_comma = plain_number(cell, DecimalMark::kComma);
            // Where commas or spaces separate the cells, nobody writes thousands with a point alone.
            const bool is_plain = (separator == ',' || separator == ' ') && cell.find(',') == std::string::npos;
            std::string& witness = !with_comma ? point : (!with_point ? comma : ambiguous);
            if (witness.empty() && with_point != with_comma && !(with_point && with_comma && is_plain)) {
                witness = fmt::format("'{}' ({})", cell, locate(table, row, column));
            }
        }
    }
    if (!point.empty() && !comma.empty()) {
        refuse("{} has a decimal point, but {} has a decimal comma", point, comma);
    }
    if (point.empty() && comma.empty() && !ambiguous.empty()) {
        refuse("{} could have a decimal mark or a mark of thousands: give --decimal point or --decimal comma",
               ambiguous);
    }
    return comma.empty() ? DecimalMark::kPoint : DecimalMark::kComma;
}

/// A lone row or column without a header is a vector, which may lie either way.
std::vector<std::int64_t> shape_of(const Table& table, const TableInput& input, std::size_t column_count) {
    const auto& declared = input.info.shape;
    std::vector<std::int64_t> shape{std::ssize(table.rows), static_cast<std::int64_t>(column_count)};
    const std::size_t rank = declared ? declared->size() : 0;
    const bool is_one_sample = input.width ? input.width == table.rows.size() : rank > 0 && (*declared)[0].size == 1;
    const bool is_one_number = is_number(table.rows[0].text) && table.rows[0].text.find(' ') == std::string::npos;
    if (!table.header && (column_count == 1 ? is_one_sample : rank == 1 && shape[0] == 1 && !is_one_number)) {
        std::swap(shape[0], shape[1]);
    }
    if (std::cmp_not_equal(input.width.value_or(shape[1]), shape[1])) {
        refuse("input '{}' takes {} columns, but line {} has {} for it: choose them with --columns", input.info.name,
               *input.width, table.header.value_or(table.rows[0]).line, column_count);
    }
    if (input.width) {
        shape.resize(rank == 0 && shape[0] == 1 ? 0 : 1);
        for (std::size_t axis = 1; axis < rank; ++axis) {
            shape.push_back(*(*declared)[axis].size);
        }
    }
    return shape;
}

sardonyx::Tensor read_input(const Table& table, const TableInput& input, const Columns& columns, DecimalMark mark) {
    sardonyx::Tensor tensor(input.info.element_type, shape_of(table, input, columns.size()));
    std::size_t index = 0;
    bool has_warned = tensor.type() == ElementType::kString;
    for (const CsvRow& row : table.rows) {
        for (const std::size_t column : columns) {
            try {
                store_cell(tensor, index++, row.cells[column], mark);
            } catch (const std::runtime_error& error) {
                refuse("{}: {}", locate(table, row, column), error.what());
            }
            if (!has_warned && is_missing(row.cells[column])) {
                warn("input '{}' has NaN for missing values, the first at {}", input.info.name,
                     locate(table, row, column));
                has_warned = true;
            }
        }
    }
    if (table.is_by_position && table.header) {
        warn("input '{}' takes the columns in the file's order, from '{}' to '{}', unless --columns gives another",
             input.info.name, table.header->cells[columns.front()], table.header->cells[columns.back()]);
    }
    return tensor;
}

}  // namespace

void TableFlags::declare(Flags& flags) {
    flags.repeated("--columns", "[NAME=]COLUMN,...", columns, "The columns of a table that make up an input");
    flags.option("--separator", "CHARACTER|tab", separator, "What separates the cells (default: found from the file)");
    flags.choice("--decimal", {"point", "comma"}, decimal_mark, "The decimal mark (default: found from the file)");
    flags.flag("--no-header", no_header, "The first row is data");
    flags.excludes("--no-header", "--columns");
}

std::vector<sardonyx::NamedValue> read_table(std::string_view text, std::string_view extension,
                                             std::span<const ValueInfo> declared, std::size_t required_count,
                                             const TableFlags& flags) {
    const std::vector<TableInput> inputs = choose_inputs(declared, required_count, flags);
    if (flags.separator.size() > 1 && flags.separator != "tab") {
        refuse("--separator takes one character or the word tab, not '{}'", flags.separator);
    }
    const TableInput& first = inputs.front();
    const bool may_be_space = first.info.element_type != ElementType::kString;
    const bool may_be_one_column = required_count <= 1 && first.width.value_or(1) == 1;
    const bool is_one_column = may_be_one_column && first.width && std::ranges::count(text, '\n') > 1;
    char separator = flags.separator == "tab" ? '\t' : flags.separator[0];
    if (flags.separator.empty()) {
        const bool is_tsv = extension == ".tsv" && text.find('\t') != std::string_view::npos;
        separator = is_tsv ? '\t' : detect_separator(text, may_be_space, is_one_column);
    }
    Table table = lay_out_table(split_rows(text, separator, extension == ".csv"), inputs, !flags.no_header);
    // Under a header of one cell, what looks like a separator can only be part of the value.
    if (flags.separator.empty() && table.header && table.header->cells.size() == 1) {
        separator = '\0';
        table = lay_out_table(split_csv(text, separator), inputs, !flags.no_header);
    }
    Columns numeric;
    Columns textual;
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
        const bool is_text = inputs[index].info.element_type == ElementType::kString;
        std::ranges::copy(table.columns[index], std::back_inserter(is_text ? textual : numeric));
    }
    keep_records(table, !textual.empty(), separator);
    const auto is_one_number = [](const CsvRow& row) { return is_number(row.text); };
    if (flags.separator.empty() && separator == ' ' && may_be_one_column &&
        std::ranges::all_of(table.rows, is_one_number)) {
        refuse("line {} could be one number or several: give --separator , or --separator ' '", table.rows[0].line);
    }
    const DecimalMark given = flags.decimal_mark == "comma" ? DecimalMark::kComma : DecimalMark::kPoint;
    const DecimalMark mark = flags.decimal_mark.empty() ? detect_decimal_mark(table, numeric, separator) : given;
    std::vector<sardonyx::NamedValue> values;
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
        if (!table.columns[index].empty()) {
            values.push_back({inputs[index].info.name, read_input(table, inputs[index], table.columns[index], mark)});
        }
    }
    return values;
}

}  // namespace onnx_run
