#include "tools/onnx_run/inputs/table_file.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "tools/onnx_run/inputs/cells.h"
#include "tools/onnx_run/inputs/table_layout.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

using sardonyx::ElementType;
using sardonyx::ValueInfo;

std::optional<std::size_t> width_of(const ValueInfo& info) {
    std::size_t width = 1;
    for (std::size_t axis = 1; info.shape && axis < info.shape->size(); ++axis) {
        width *= (*info.shape)[axis].size.value_or(0);
    }
    return info.shape && width > 0 ? std::optional(width) : std::nullopt;
}

std::vector<TableInput> choose_inputs(std::span<const ValueInfo> declared, std::size_t required_count,
                                      const TableFlags& flags) {
    std::vector<TableInput> inputs;
    for (const ValueInfo& info : declared) {
        if (info.element_type != ElementType::kUndefined) {
            inputs.push_back({info, width_of(info), {}, &info < declared.data() + required_count});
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

/// Leaves one row for each record, with every cell that is read. A row without values is a record if others follow,
/// because leaving it out would shift them. So is a blank line, if that is how the table would write one.
void keep_records(Table& table, char separator) {
    std::size_t needed = 0;
    for (const Columns& columns : table.columns) {
        needed = columns.empty() ? needed : std::max(needed, std::ranges::max(columns) + 1);
    }
    const std::size_t allowed = table.header ? table.header->cells.size() : needed;
    const auto is_empty = [](const CsvRow& row) { return row.width() == 0 && !row.text.starts_with("\"\""); };
    const auto end = std::find_if_not(table.rows.rbegin(), table.rows.rend(), is_empty).base();
    warn_of_first({end, table.rows.end()}, std::not_fn(&CsvRow::is_blank), "is left out: no value follows it");
    table.rows.erase(end, table.rows.end());
    std::erase_if(table.rows, [&](const CsvRow& row) { return allowed > 1 && row.is_blank(); });
    if (table.rows.empty()) {
        refuse("it has a header but no rows");
    }
    // Two stray quotes look like one cell of several lines. Files with tabs seldom quote at all.
    const auto may_hide_rows = [&](const CsvRow& row) {
        const auto is_whole = [&](auto line) {
            return std::ranges::count(line, separator) + 1 >= std::ssize(row.cells);
        };
        const std::size_t last = row.text.rfind('\n');
        return last < row.text.size() && is_whole(row.text.substr(0, row.text.find('\n'))) &&
               is_whole(row.text.substr(last));
    };
    for (CsvRow& row : table.rows) {
        if (separator == '\t' ? may_hide_rows(row) : row.has_open_quote) {
            refuse("line {} opens a quote that it does not close: put the cell in quotes, and double those in it",
                   row.line);
        }
        row.cells.resize(std::max(row.cells.size(), row.width() == 0 ? needed : 0));
        if (row.cells.size() < needed || row.width() > allowed) {
            refuse("line {} has {} cells between {:?} separators, but the table has {} columns", row.line,
                   row.cells.size(), separator, allowed);
        }
    }
    warn_of_first(table.rows, may_hide_rows, "opens a quote that makes one record of several lines");
    warn_of_first(table.rows, is_empty, "has no values, and is read as a record that lacks them");
}

/// "Total" may be a name. Only a last row that also adds up the others, and more than two of them, is left out.
void drop_totals(Table& table, const Columns& numeric, DecimalMark mark) {
    const auto says_total = [](const std::string& cell) {
        const std::string word = lower_case(cell.substr(0, cell.find(':')));
        return word == "total" || word == "totals" || word == "grand total" || word == "sum";
    };
    const auto adds_up = [&](std::size_t column) {
        double sum = 0;
        double last = 0;
        for (const CsvRow& row : table.rows) {
            sum += std::exchange(last, parse_real(plain_number(row.cells[column], mark).value_or("")).value_or(0));
        }
        return std::abs(sum - last) < 1e-6 * std::abs(last);
    };
    if (!numeric.empty() && std::ranges::any_of(table.rows.back().cells, says_total)) {
        const bool has_totals =
            table.rows.size() > 3 && 2 * std::ranges::count_if(numeric, adds_up) >= std::ssize(numeric);
        warn("line {} is {}", table.rows.back().line,
             has_totals ? "left out: it holds totals" : "read as a record: remove it if it holds totals");
        table.rows.resize(table.rows.size() - (has_totals ? 1 : 0));
    }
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

sardonyx::Tensor read_input(const Table& table, const TableInput& input, const Columns& columns, DecimalMark mark) {
    if (input.width.value_or(columns.size()) != columns.size()) {
        refuse("input '{}' takes {} columns, not {}", input.info.name, *input.width, columns.size());
    }
    std::vector<std::int64_t> shape{std::ssize(table.rows), std::ssize(columns)};
    if (input.width) {
        shape.resize(input.info.shape->empty() && table.rows.size() == 1 ? 0 : 1);
        for (std::size_t axis = 1; axis < input.info.shape->size(); ++axis) {
            shape.push_back(*(*input.info.shape)[axis].size);
        }
    }
    sardonyx::Tensor tensor(input.info.element_type, shape);
    std::size_t index = 0;
    std::size_t missing_count = 0;
    std::string first_missing;
    for (const CsvRow& row : table.rows) {
        for (const std::size_t column : columns) {
            try {
                store_cell(tensor, index++, row.cells[column], mark);
            } catch (const std::runtime_error& error) {
                refuse("{}: {}", locate(table, row, column), error.what());
            }
            if (tensor.type() != ElementType::kString && is_missing(row.cells[column]) && missing_count++ == 0) {
                first_missing = locate(table, row, column);
            }
        }
    }
    if (missing_count > 0) {
        warn("input '{}' has NaN for {} missing values, the first at {}", input.info.name, missing_count,
             first_missing);
    }
    if (table.is_by_position && table.header) {
        warn(
            "input '{}' takes the columns in the file's order, from '{}' to '{}' and from line {} on, "
            "because the model does not name them; --columns sets the order",
            input.info.name, table.header->cells[columns.front()], table.header->cells[columns.back()],
            table.rows.front().line);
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

std::vector<sardonyx::NamedValue> read_table(std::string_view text, std::span<const ValueInfo> declared,
                                             std::size_t required_count, const TableFlags& flags) {
    const std::vector<TableInput> inputs = choose_inputs(declared, required_count, flags);
    if (flags.separator.size() > 1 && flags.separator != "tab") {
        refuse("--separator takes one character or the word tab, not '{}'", flags.separator);
    }
    const TableInput& first = inputs.front();
    // In one column of numbers, a space marks thousands.
    const bool may_be_space =
        first.info.element_type != ElementType::kString && (required_count > 1 || first.width != 1);
    char separator = flags.separator == "tab" ? '\t' : flags.separator[0];
    separator = separator != '\0' ? separator : detect_separator(text, may_be_space);
    Table table = lay_out_table(split_csv(text, separator), inputs, !flags.no_header);
    // Under a header of one cell, what looks like a separator can only be part of the value.
    if (flags.separator.empty() && table.header && table.header->cells.size() == 1) {
        separator = '\0';
        table = lay_out_table(split_csv(text, separator), inputs, !flags.no_header);
    }
    keep_records(table, separator);
    Columns numeric;
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
        if (inputs[index].info.element_type != ElementType::kString) {
            numeric.insert(numeric.end(), table.columns[index].begin(), table.columns[index].end());
        }
    }
    const DecimalMark given = flags.decimal_mark == "comma" ? DecimalMark::kComma : DecimalMark::kPoint;
    const DecimalMark mark = flags.decimal_mark.empty() ? detect_decimal_mark(table, numeric, separator) : given;
    drop_totals(table, numeric, mark);

    std::vector<sardonyx::NamedValue> values;
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
        if (!table.columns[index].empty()) {
            values.push_back({inputs[index].info.name, read_input(table, inputs[index], table.columns[index], mark)});
        }
    }
    return values;
}

}  // namespace onnx_run
