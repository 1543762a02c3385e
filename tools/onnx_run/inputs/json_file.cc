#include "tools/onnx_run/inputs/json_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tools/onnx_run/inputs/cells.h"
#include "tools/onnx_run/inputs/matching.h"
#include "tools/onnx_run/json.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/values/elements.h"

namespace onnx_run {
namespace {

using sardonyx::ElementType;
using sardonyx::NamedValue;
using sardonyx::Tensor;
using sardonyx::Value;
using sardonyx::ValueInfo;
using Shape = std::vector<std::int64_t>;

/// The `T` of `wrapper(T)`, or nothing if the type has another form.
std::optional<std::string_view> unwrap(std::string_view type, std::string_view wrapper) {
    if (!type.starts_with(wrapper) || !type.ends_with(')')) {
        return std::nullopt;
    }
    return type.substr(wrapper.size() + 1, type.size() - wrapper.size() - 2);
}

ElementType element_type_named(std::string_view type) {
    const std::string_view name = unwrap(type, "tensor").value_or(type);
    for (int number = 1; number <= static_cast<int>(sardonyx::kLastElementType); ++number) {
        if (type_name(static_cast<ElementType>(number)) == name) {
            return static_cast<ElementType>(number);
        }
    }
    refuse("a value of type {} cannot be read from JSON", type);
}

/// Lists the elements of nested arrays, which must have the sizes of `shape`. `path` leads to `json`.
void flatten(const Json& json, const Shape& shape, Shape& path, std::vector<const Json*>& elements) {
    const auto* members = json.as<Json::Array>();
    if (path.size() == shape.size()) {
        if (members != nullptr || json.as<Json::Object>() != nullptr) {
            refuse("at [{}] there should be a single value", fmt::to_string(fmt::join(path, ", ")));
        }
        elements.push_back(&json);
        return;
    }
    if (members == nullptr || std::ssize(*members) != shape[path.size()]) {
        refuse("at [{}] there should be an array of {}, like the first", fmt::to_string(fmt::join(path, ", ")),
               shape[path.size()]);
    }
    path.push_back(0);
    for (const Json& member : *members) {
        flatten(member, shape, path, elements);
        ++path.back();
    }
    path.pop_back();
}

Tensor to_tensor(const Json& json, ElementType type, const ValueInfo* declared = nullptr) {
    Shape shape;
    for (const Json* inner = &json; inner != nullptr && inner->as<Json::Array>() != nullptr;) {
        const Json::Array& members = *inner->as<Json::Array>();
        shape.push_back(std::ssize(members));
        inner = members.empty() ? nullptr : &members.front();
    }
    Shape path;
    std::vector<const Json*> elements;
    flatten(json, shape, path, elements);

    // A plain list will do for a column.
    if (declared != nullptr && declared->shape && declared->shape->size() == 2 && declared->shape->back().size == 1 &&
        shape.size() < 2) {
        shape = {std::ssize(elements), 1};
    }
    Tensor tensor(type, shape);
    for (std::size_t index = 0; index < elements.size(); ++index) {
        if (const auto* real = elements[index]->as<double>();
            real != nullptr && is_float(type) && set_number(tensor, index, *real)) {
            continue;
        }
        // pandas writes NaN for missing text.
        if (type == ElementType::kString && (elements[index]->is_null() || std::isnan(elements[index]->number()))) {
            refuse("element {} is {}, which a string cannot be: write \"\" for an empty one", index,
                   elements[index]->text());
        }
        const std::string text = elements[index]->is_null() ? "" : elements[index]->text();
        if (type != ElementType::kString && text.find(',') != std::string::npos) {
            refuse("element {}: the comma in '{}' could mark decimals or thousands: write a JSON number", index, text);
        }
        try {
            store_cell(tensor, index, text, DecimalMark::kPoint);
        } catch (const std::runtime_error& error) {
            refuse("element {}: {}", index, error.what());
        }
    }
    return tensor;
}

Value to_value(const Json& json, std::string_view type, const ValueInfo* declared = nullptr) {
    if (const auto inner = unwrap(type, "optional")) {
        return json.is_null() ? Value() : to_value(json, *inner);
    }
    if (const auto inner = unwrap(type, "seq")) {
        if (json.as<Json::Array>() == nullptr) {
            refuse("a sequence must be an array");
        }
        std::vector<Value> members;
        for (const Json& member : *json.as<Json::Array>()) {
            members.push_back(to_value(member, *inner));
        }
        return Value::sequence(std::move(members));
    }
    if (const auto inner = unwrap(type, "map")) {
        const auto* fields = json.as<Json::Object>();
        if (fields == nullptr) {
            refuse("a map must be an object");
        }
        const std::size_t comma = inner->find(',');
        const Json keys = Json::array(*fields, [](const auto& field) { return field.first; });
        const Json values = Json::array(*fields, [](const auto& field) { return field.second; });
        return Value::map(to_tensor(keys, element_type_named(inner->substr(0, comma))),
                          to_tensor(values, element_type_named(inner->substr(comma + 1))));
    }
    return to_tensor(json, element_type_named(type), declared);
}

bool is_array_of_objects(const Json& json) {
    const auto* members = json.as<Json::Array>();
    return members != nullptr && !members->empty() && members->front().as<Json::Object>() != nullptr;
}

/// Every name that any of the records has, in the order in which they first appear.
std::vector<std::string> field_names(const Json::Array& records) {
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (const Json& record : records) {
        if (const auto* fields = record.as<Json::Object>()) {
            for (const auto& field : *fields) {
                if (seen.insert(field.first).second) {
                    names.push_back(field.first);
                }
            }
        }
    }
    return names;
}

/// Turns records into one array for each field that names an input.
Json::Object to_columns(const Json::Array& records, std::span<const ValueInfo> inputs) {
    Json::Object columns;
    for (const std::string& name : field_names(records)) {
        const ValueInfo* input = match_input(inputs, name);
        Json::Array column;
        for (std::size_t row = 0; input != nullptr && row < records.size(); ++row) {
            const auto* fields = records[row].as<Json::Object>();
            if (fields == nullptr || std::ranges::count(*fields, name, &Json::Object::value_type::first) == 0) {
                refuse("record {} of {} has no field '{}'", row + 1, records.size(), name);
            }
            column.push_back(records[row][name]);
        }
        if (input != nullptr) {
            columns.emplace_back(input->name, std::move(column));
        }
    }
    return columns;
}

NamedValue read_input(const Json& json, const ValueInfo& input) {
    try {
        return {input.name, to_value(json, input.type, &input)};
    } catch (const std::runtime_error& error) {
        refuse("input '{}': {}", input.name, error.what());
    }
}

}  // namespace

std::vector<NamedValue> read_json_inputs(std::string_view text, std::span<const ValueInfo> inputs, bool has_lines) {
    Json::Array parsed = Json::parse(text);
    const ValueInfo& first = inputs.front();
    const bool is_row = has_lines && !is_array_of_objects(parsed.front()) && !first.type.starts_with("map(");
    Json json = parsed.size() > 1 || is_row ? Json(std::move(parsed)) : std::move(parsed.front());
    const bool takes_objects = first.type.find("map(") != std::string::npos;
    if (!takes_objects && is_array_of_objects(json)) {
        json = to_columns(*json.as<Json::Array>(), inputs);
    }
    const auto* fields = json.as<Json::Object>();
    if (fields == nullptr || (takes_objects && json[first.name].is_null())) {
        return {read_input(json, first)};
    }
    std::vector<NamedValue> values;
    for (const auto& [name, field] : *fields) {
        if (const ValueInfo* input = match_input(inputs, name)) {
            values.push_back(read_input(field, *input));
        }
    }
    return values;
}

}  // namespace onnx_run
