#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// An empty optional is null.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
    static void to_json(ordered_json& json, const std::optional<T>& value) {
        json = value ? ordered_json(*value) : ordered_json();
    }
};

namespace onnx_run {

using Json = nlohmann::ordered_json;

/// An array of what `convert` gives for each member of a range.
template <typename Range, typename Convert>
Json json_array(const Range& range, const Convert& convert) {
    Json members = Json::array();
    for (const auto& member : range) {
        members.push_back(convert(member));
    }
    return members;
}

/// One value or more, of which no two share a line. Comments are allowed, and so are `NaN` and `Infinity` without
/// quotes, as Python writes them. An error names the line and the column.
std::vector<Json> parse_json(std::string_view text);

/// On one line. NaN and the infinities become the strings `NaN`, `Infinity` and `-Infinity`, and bytes that are not
/// UTF-8 the replacement character.
std::string json_text(Json json);

/// The same, but without quotes around what is written as a string.
std::string unquoted_text(const Json& json);

}  // namespace onnx_run
