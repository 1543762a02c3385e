#include "tools/onnx_run/inputs/json_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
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
    if (path.size() == shape.size()) {
        if (json.is_structured()) {
            refuse("at [{}] there should be a single value", fmt::to_string(fmt::join(path, ", ")));
        }
        elements.push_back(&json);
        return;
    }
    if (!json.is_array() || std::ssize(json) != shape[path.size()]) {
        refuse("at [{}] there should be an array of {}, like the first", fmt::to_string(fmt::join(path, ", ")),
               shape[path.size()]);
    }
    path.push_back(0);
    for (const Json& member : json) {
        flatten(member, shape, path, elements);
        ++path.back();
    }
    path.pop_back();
}

Tensor to_tensor(const Json& json, ElementType type, const ValueInfo* declared = nullptr) {
    Shape shape;
    for (const Json* inner = &json; inner != nullptr && inner->is_array();) {
        shape.push_back(std::ssize(*inner));
        inner = inner->empty() ? nullptr : &inner->front();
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
        const Json& element = *elements[index];
        const auto* real = element.get_ptr<const double*>();
        if (real != nullptr && is_float(type) && set_number(tensor, index, *real)) {
            continue;
        }
        // pandas writes NaN for missing text.
        if (type == ElementType::kString && (element.is_null() || (real != nullptr && std::isnan(*real)))) {
            refuse("element {} is {}, which a string cannot be: write \"\" for an empty one", index,
                   unquoted_text(element));
        }
        const std::string text = element.is_null() ? "" : unquoted_text(element);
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
        if (!json.is_array()) {
            refuse("a sequence must be an array");
        }
        std::vector<Value> members;
        for (const Json& member : json) {
            members.push_back(to_value(member, *inner));
        }
        return Value::sequence(std::move(members));
    }
    if (const auto inner = unwrap(type, "map")) {
        if (!json.is_object()) {
            refuse("a map must be an object");
        }
        const std::size_t comma = inner->find(',');
        const Json keys = json_array(json.items(), [](const auto& field) { return field.key(); });
        const Json values = json_array(json, std::identity());
        return Value::map(to_tensor(keys, element_type_named(inner->substr(0, comma))),
                          to_tensor(values, element_type_named(inner->substr(comma + 1))));
    }
    return to_tensor(json, element_type_named(type), declared);
}

bool is_array_of_objects(const Json& json) {
    return json.is_array() && !json.empty() && json.front().is_object();
}

/// Every name that any of the records has, in the order in which they first appear.
std::vector<std::string> field_names(const Json& records) {
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (const Json& record : records) {
        if (const auto* fields = record.get_ptr<const Json::object_t*>()) {
            for (const auto& field : *fields) {
                if (seen.insert(field.first).second) {
                    names.push_back(field.first);
                }
            }
        }
    }
    return names;
}

NamedValue read_input(const Json& json, const ValueInfo& input) {
    try {
        return {input.name, to_value(json, input.type, &input)};
    } catch (const std::runtime_error& error) {
        refuse("input '{}': {}", input.name, error.what());
    }
}

/// Each field that names an input gives it an array, with an element for each record.
std::vector<NamedValue> read_records(const Json& records, std::span<const ValueInfo> inputs) {
    std::vector<NamedValue> values;
    for (const std::string& name : field_names(records)) {
        const ValueInfo* input = match_input(inputs, name);
        if (input == nullptr) {
            continue;
        }
        Json column = Json::array();
        for (const Json& record : records) {
            if (!record.contains(name)) {
                refuse("record {} of {} has no field '{}'", column.size() + 1, records.size(), name);
            }
            column.push_back(record.at(name));
        }
        values.push_back(read_input(column, *input));
    }
    return values;
}

}  // namespace

std::vector<NamedValue> read_json_inputs(std::string_view text, std::span<const ValueInfo> inputs, bool has_lines) {
    std::vector<Json> parsed = parse_json(text);
    const ValueInfo& first = inputs.front();
    const bool is_row = has_lines && !is_array_of_objects(parsed.front()) && !first.type.starts_with("map(");
    const Json json = parsed.size() > 1 || is_row ? Json(std::move(parsed)) : std::move(parsed.front());
    const bool takes_objects = first.type.find("map(") != std::string::npos;
    if (!takes_objects && is_array_of_objects(json)) {
        return read_records(json, inputs);
    }
    const bool names_first = json.contains(first.name) && !json.at(first.name).is_null();
    if (!json.is_object() || (takes_objects && !names_first)) {
        return {read_input(json, first)};
    }
    std::vector<NamedValue> values;
    for (const auto& [name, field] : json.items()) {
        if (const ValueInfo* input = match_input(inputs, name)) {
            values.push_back(read_input(field, *input));
        }
    }
    return values;
}

}  // namespace onnx_run
