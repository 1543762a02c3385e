#include "tools/onnx_run/json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>
#include <sstream>

#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

/// A word of Python's that the parser lacks. It passes through the parser as a string that starts with a zero byte.
struct BareNumber {
    std::string_view word;
    double value;
};

constexpr auto kBareNumbers = std::to_array<BareNumber>({
    {"NaN", std::numeric_limits<double>::quiet_NaN()},
    {"Infinity", std::numeric_limits<double>::infinity()},
    {"-Infinity", -std::numeric_limits<double>::infinity()},
});

constexpr std::string_view kBareMark = "\"\\u0000";

/// The size of the string or comment that `text` starts with, or else 1.
std::size_t size_of_opaque(std::string_view text) {
    if (text.starts_with("//")) {
        return std::min(text.find('\n'), text.size());
    }
    if (const std::size_t end = text.starts_with("/*") ? text.find("*/", 2) : 0; end != 0) {
        return end != std::string_view::npos ? end + 2 : text.size();
    }
    std::size_t size = 1;
    while (text.front() == '"' && size < text.size() && text[size] != '"') {
        size += text[size] == '\\' ? 2 : 1;
    }
    return text.front() == '"' ? std::min(size + 1, text.size()) : 1;
}

/// With bare numbers in quotes, and spaces in place of comments. Every line keeps its number.
std::string to_strict_json(std::string_view text) {
    std::string strict;
    strict.reserve(text.size());
    while (!text.empty()) {
        const std::string_view plain = text.substr(0, text.find_first_of("\"/NI-"));
        const auto* bare = std::ranges::find_if(kBareNumbers, [&](auto& each) { return text.starts_with(each.word); });
        const std::string_view token = text.substr(0, plain.empty() ? size_of_opaque(text) : plain.size());
        if (bare != kBareNumbers.end()) {
            strict += fmt::format("{}{}\"", kBareMark, bare->word);
        } else if (token.starts_with("//") || (token.starts_with("/*") && token.ends_with("*/"))) {
            std::ranges::transform(token, std::back_inserter(strict),
                                   [](char each) { return each == '\n' ? each : ' '; });
        } else {
            strict += token;
        }
        text.remove_prefix(bare != kBareNumbers.end() ? bare->word.size() : token.size());
    }
    return strict;
}

Json decode_string(std::string_view text) {
    const auto* bare = std::ranges::find(kBareNumbers, text.starts_with('\0') ? text.substr(1) : "", &BareNumber::word);
    return bare != kBareNumbers.end() ? Json(bare->value) : Json(text);
}

/// `read` is the strict text up to the fault.
[[noreturn]] void refuse_syntax(std::string_view read, const nlohmann::json::exception& error) {
    read.remove_suffix(read.empty() ? 0 : 1);
    const std::string_view line = read.substr(read.rfind('\n') + 1);
    std::size_t column = line.size() + 1;
    for (std::size_t mark = line.find(kBareMark); mark < line.size(); mark = line.find(kBareMark, mark + 1)) {
        column -= kBareMark.size() + 1;
    }
    // The message starts with the library's own code, and with a place that counts from the start of the value.
    const std::string_view message = error.what();
    const bool has_place = dynamic_cast<const nlohmann::json::parse_error*>(&error) != nullptr;
    refuse("it is not valid JSON at line {}, column {}: {}", std::ranges::count(read, '\n') + 1, column,
           message.substr(message.find(has_place ? ": " : "] ") + 2));
}

}  // namespace

struct JsonCodec {
    using Native = nlohmann::ordered_json;

    /// Far beyond any tensor's rank, and far below what would overflow the stack.
    static constexpr int kMaxDepth = 100;

    static Json decode(const Native& native, int depth) {
        if (depth > kMaxDepth) {
            refuse("its values are nested more than {} deep", kMaxDepth);
        }
        switch (native.type()) {
            case Native::value_t::boolean:
                return native.get<bool>();
            case Native::value_t::number_integer:
                return native.get<std::int64_t>();
            case Native::value_t::number_unsigned:
                return native.get<std::uint64_t>();
            case Native::value_t::number_float:
                return native.get<double>();
            case Native::value_t::string:
                return decode_string(native.get_ref<const std::string&>());
            case Native::value_t::array:
                return Json::array(native, [&](const Native& member) { return decode(member, depth + 1); });
            case Native::value_t::object: {
                Json::Object fields;
                for (const auto& [key, value] : native.items()) {
                    fields.emplace_back(key, decode(value, depth + 1));
                }
                return fields;
            }
            default:
                return {};
        }
    }

    static Native encode(const Json& json) { return std::visit(JsonCodec(), json.content_); }

    Native operator()(const auto& scalar) const { return scalar; }

    Native operator()(double number) const {
        if (std::isinf(number)) {
            return number > 0 ? "Infinity" : "-Infinity";
        }
        return std::isnan(number) ? Native("NaN") : Native(number);
    }

    Native operator()(const Json::Array& members) const {
        Native native = Native::array();
        for (const Json& member : members) {
            native.push_back(encode(member));
        }
        return native;
    }

    Native operator()(const Json::Object& fields) const {
        Native native = Native::object();
        for (const auto& [key, value] : fields) {
            native[key] = encode(value);
        }
        return native;
    }
};

Json::Json() = default;
Json::Json(bool value) : content_(value) {}
Json::Json(double value) : content_(value) {}
Json::Json(std::int64_t value) : content_(value) {}
Json::Json(std::uint64_t value) : content_(value) {}
Json::Json(std::string_view text) : content_(std::string(text)) {}
Json::Json(Array members) : content_(std::move(members)) {}
Json::Json(Object fields) : content_(std::move(fields)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json::Array Json::parse(std::string_view text) {
    std::istringstream stream(to_strict_json(text));
    Array values;
    try {
        do {
            JsonCodec::Native native;
            stream >> native;
            values.push_back(JsonCodec::decode(native, 0));
            if (native.is_number() && !stream.eof()) {
                stream.unget();  // The parser has read what ended it.
            }
            if (std::string rest; std::getline(stream, rest) && !trimmed(rest).empty()) {
                const std::string_view read =
                    stream.view().substr(0, stream.rdbuf()->pubseekoff(-1, std::ios::cur, std::ios::in));
                refuse("it is not valid JSON: line {} goes on after its value", std::ranges::count(read, '\n') + 1);
            }
        } while (!(stream >> std::ws).eof());
    } catch (const nlohmann::json::exception& error) {
        stream.clear();
        refuse_syntax(stream.view().substr(0, stream.tellg()), error);
    }
    return values;
}

std::string Json::dump() const {
    return JsonCodec::encode(*this).dump(-1, ' ', false, JsonCodec::Native::error_handler_t::replace);
}

const Json& Json::operator[](std::string_view key) const {
    static const Json kNull;
    const auto* fields = as<Object>();
    if (fields == nullptr) {
        return kNull;
    }
    const auto field = std::ranges::find(*fields, key, &Object::value_type::first);
    return field != fields->end() ? field->second : kNull;
}

double Json::number() const {
    if (const auto* integer = as<std::int64_t>()) {
        return static_cast<double>(*integer);
    }
    if (const auto* natural = as<std::uint64_t>()) {
        return static_cast<double>(*natural);
    }
    return as<double>() != nullptr ? *as<double>() : 0;
}

std::string Json::text() const {
    if (const auto* string = as<std::string>()) {
        return *string;
    }
    return std::isfinite(number()) ? dump() : JsonCodec::encode(*this).get<std::string>();
}

}  // namespace onnx_run
