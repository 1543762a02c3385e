#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sardonyx/model_info.h"
#include "tools/onnx_run/inputs/csv_rows.h"

// Finding a table's header among its rows, and the columns that each input takes.

namespace onnx_run {

struct TableInput {
    sardonyx::ValueInfo info;
    std::optional<std::size_t> width;  ///< The elements of one row of the batch, unless the model leaves that open.
    std::vector<std::string> names;    ///< Of the columns that the user chose for it, if any.
    bool is_required = true;
};

using Columns = std::vector<std::size_t>;

struct Table {
    std::optional<CsvRow> header;
    std::vector<CsvRow> rows;      ///< Those below the header.
    std::vector<Columns> columns;  ///< For each input. Empty for one that is not required and is not in the table.
    bool is_by_position = false;   ///< No name decided which column is which.
};

/// The header is the first row that names every required input. Failing that, a lone input takes all columns in order.
Table lay_out_table(std::vector<CsvRow> rows, std::span<const TableInput> inputs, bool may_have_header);

}  // namespace onnx_run
