#include "tools/onnx_run/json.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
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

/// The depth of nesting after text that has no strings or comments. The library copies values by recursion.
int depth_after(std::string_view plain, int depth) {
    // Far beyond any tensor's rank, and far below what would overflow the stack.
    constexpr int kMaxDepth = 100;
    for (const char letter : plain) {
        if (letter == '[' || letter == '{') {
            ++depth;
        } else if (letter == ']' || letter == '}') {
            --depth;
        }
        if (depth > kMaxDepth) {
            refuse("its values are nested more than {} deep", kMaxDepth);
        }
    }
    return depth;
}

/// With bare numbers in quotes, and spaces in place of comments. Every line keeps its number.
std::string to_strict_json(std::string_view text) {
    std::string strict;
    strict.reserve(text.size());
    int depth = 0;
    while (!text.empty()) {
        const std::string_view plain = text.substr(0, text.find_first_of("\"/NI-"));
        depth = depth_after(plain, depth);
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

void restore_bare_numbers(Json& json) {
    if (json.is_structured()) {
        std::for_each(json.begin(), json.end(), restore_bare_numbers);
    } else if (const auto* text = json.get_ptr<const std::string*>(); text != nullptr && text->starts_with('\0')) {
        const auto* bare = std::ranges::find(kBareNumbers, std::string_view(*text).substr(1), &BareNumber::word);
        if (bare != kBareNumbers.end()) {
            json = bare->value;
        }
    }
}

/// Empty for anything but NaN and the infinities.
std::string_view bare_word(const Json& json) {
    const auto* number = json.get_ptr<const double*>();
    if (number == nullptr || std::isfinite(*number)) {
        return {};
    }
    return (std::isnan(*number) ? kBareNumbers.begin() : std::ranges::find(kBareNumbers, *number, &BareNumber::value))
        ->word;
}

/// The library would write null for them.
void quote_bare_numbers(Json& json) {
    if (json.is_structured()) {
        std::for_each(json.begin(), json.end(), quote_bare_numbers);
    } else if (const std::string_view word = bare_word(json); !word.empty()) {
        json = word;
    }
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

std::vector<Json> parse_json(std::string_view text) {
    std::istringstream stream(to_strict_json(text));
    std::vector<Json> values;
    try {
        do {
            Json& value = values.emplace_back();
            stream >> value;
            if (value.is_number() && !stream.eof()) {
                stream.unget();  // The parser has read what ended it.
            }
            restore_bare_numbers(value);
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

std::string json_text(Json json) {
    quote_bare_numbers(json);
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string unquoted_text(const Json& json) {
    if (json.is_string()) {
        return json.get<std::string>();
    }
    const std::string_view word = bare_word(json);
    return word.empty() ? json_text(json) : std::string(word);
}

}  // namespace onnx_run
