#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace onnx_run {

/// A JSON value. It keeps the library that reads and writes the text, which is slow to compile, out of the other files.
class Json {
public:
    using Array = std::vector<Json>;
    using Object = std::vector<std::pair<std::string, Json>>;

    Json();
    Json(bool value);
    Json(double value);  ///< NaN and the infinities are written as the strings `NaN`, `Infinity` and `-Infinity`.
    Json(std::int64_t value);
    Json(std::uint64_t value);
    Json(int value) : Json(std::int64_t{value}) {}
    Json(std::string_view text);
    Json(const std::string& text) : Json(std::string_view(text)) {}
    Json(const char* text) : Json(std::string_view(text)) {}
    Json(Array members);
    Json(Object fields);

    template <typename T>
    Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

    template <typename T>
    Json(const std::map<std::string, T>& fields) : Json(Object(fields.begin(), fields.end())) {}

    Json(const Json& other);
    Json(Json&& other) noexcept;
    Json& operator=(const Json& other);
    Json& operator=(Json&& other) noexcept;
    ~Json();

    /// An array of what `convert` gives for each member of a range.
    template <typename Range, typename Convert>
    static Json array(const Range& range, const Convert& convert) {
        Array members;
        for (const auto& member : range) {
            members.emplace_back(convert(member));
        }
        return members;
    }

    template <typename Range>
    static Json array(const Range& range) {
        return Array(range.begin(), range.end());
    }

    /// One value or more, of which no two share a line. Comments are allowed, and so are `NaN`
    /// and `Infinity` without quotes, as Python writes them. An error names the line and the column.
    static Array parse(std::string_view text);

    /// On one line. Bytes that are not UTF-8 become the replacement character.
    [[nodiscard]] std::string dump() const;

    /// Null if it holds something else.
    template <typename T>
    [[nodiscard]] const T* as() const {
        return std::get_if<T>(&content_);
    }

    [[nodiscard]] bool is_null() const { return content_.index() == 0; }

    /// A null value if there is no such field.
    const Json& operator[](std::string_view key) const;

    /// Zero if it is not a number.
    [[nodiscard]] double number() const;

    /// Without quotes if it is written as a string, and otherwise as JSON.
    [[nodiscard]] std::string text() const;

private:
    friend struct JsonCodec;

    std::variant<std::nullptr_t, bool, std::int64_t, std::uint64_t, double, std::string, Array, Object> content_;
};

}  // namespace onnx_run
