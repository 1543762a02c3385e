#include "tools/onnx_run/values/output_table.h"

#include <fmt/format.h>

#include <vector>

#include "tools/onnx_run/inputs/cells.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/values/elements.h"
#include "tools/onnx_run/values/value_json.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

using sardonyx::NamedValue;
using sardonyx::Tensor;
using sardonyx::Value;
using Row = std::vector<std::string>;

/// A number is no formula, and neither is a lone sign.
bool looks_like_formula(std::string_view text) {
    const std::string_view content = trimmed(text);
    const bool is_number = content.find_first_of("0123456789") != std::string_view::npos &&
                           (plain_number(content, DecimalMark::kPoint) || plain_number(content, DecimalMark::kComma));
    const bool has_sign = content.find_first_of("+-") == 0 && content.size() > 1;
    return (has_sign && !is_number) || content.find_first_of("=@") == 0 || text.find_first_of("\t\r") == 0;
}

std::string quote(std::string_view text) {
    std::string cell = looks_like_formula(text) ? "\"'" : "\"";
    for (const char letter : text) {
        cell.append(letter == '"' ? 2 : 1, letter);
    }
    return cell + '"';
}

Row cells_of(const Tensor& tensor, std::size_t first, std::size_t count) {
    Row cells;
    for (std::size_t index = first; index < first + count; ++index) {
        const std::string text = unquoted_text(element_as_json(tensor, index));
        cells.push_back(tensor.type() == sardonyx::ElementType::kString ? quote(text) : text);
    }
    return cells;
}

std::vector<Row> rows_of_tensor(const std::string& name, const Tensor& tensor) {
    const auto row_count = static_cast<std::size_t>(tensor.shape().empty() ? 1 : tensor.shape().front());
    const std::size_t width = row_count > 0 ? tensor.element_count() / row_count : 1;
    std::vector<Row> rows(1);
    for (std::size_t column = 0; column < width; ++column) {
        rows.front().push_back(quote(width == 1 ? name : fmt::format("{}_{}", name, column)));
    }
    for (std::size_t row = 0; row < row_count; ++row) {
        rows.push_back(cells_of(tensor, row * width, width));
    }
    return rows;
}

std::vector<Row> rows_of_maps(const NamedValue& output, std::span<const Value> maps) {
    std::vector<Row> rows;
    for (const Value& map : maps) {
        Row header;
        for (std::size_t index = 0; map.kind() == Value::Kind::kMap && index < map.map_keys().element_count();
             ++index) {
            header.push_back(quote(output.name + "_" + unquoted_text(element_as_json(map.map_keys(), index))));
        }
        if (header.empty() || (!rows.empty() && header != rows.front())) {
            refuse("output '{}' ({}) does not make a table: use --output-format pb", output.name,
                   type_and_shape(output.value));
        }
        if (rows.empty()) {
            rows.push_back(header);
        }
        rows.push_back(cells_of(map.map_values(), 0, header.size()));
    }
    return rows.empty() ? std::vector<Row>(1) : rows;
}

/// The header comes first.
std::vector<Row> rows_of(const NamedValue& output) {
    const Value& value = output.value;
    if (value.kind() == Value::Kind::kTensor) {
        return rows_of_tensor(output.name, value.tensor());
    }
    return rows_of_maps(output, value.kind() == Value::Kind::kSequence ? value.elements() : std::span(&value, 1));
}

}  // namespace

std::string to_csv(std::span<const NamedValue> outputs) {
    std::vector<Row> table = rows_of(outputs.front());
    for (const NamedValue& output : outputs.subspan(1)) {
        const std::vector<Row> rows = rows_of(output);
        if (rows.size() != table.size()) {
            refuse("output '{}' has {} rows and '{}' has {}, so they do not make one table", outputs.front().name,
                   table.size() - 1, output.name, rows.size() - 1);
        }
        for (std::size_t row = 0; row < rows.size(); ++row) {
            table[row].insert(table[row].end(), rows[row].begin(), rows[row].end());
        }
    }
    std::string text;
    for (const Row& row : table) {
        text += fmt::format("{}\n", fmt::join(row, ","));
    }
    return text;
}

}  // namespace onnx_run
