#include "kernels/cpu/text/number_text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>
#include <optional>

#include "core/fail.h"
#include "core/memory/counted_vector.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/string_elements.h"
#include "core/tensor/tensor_elements.h"

namespace sardonyx::cpu {
namespace {

/// Drops the spaces around a number and its plus sign, which `from_chars` would refuse.
std::string_view bare_number(std::string_view text) {
    constexpr std::string_view kSpaces = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
    text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
    return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

template <typename Number>
std::optional<Number> parse_whole(std::string_view text) {
    Number number{};
    const char* begin = std::to_address(text.begin());
    const char* end = std::to_address(text.end());
    const std::from_chars_result result = std::from_chars(begin, end, number);
    return result.ec == std::errc() && result.ptr == end ? std::optional(number) : std::nullopt;
}

/// An infinity or zero, for a well-formed number that a double cannot hold. `from_chars` does not say which.
double beyond_range(std::string_view text) {
    const std::string_view digits = text.substr(0, text.find_first_of("eE"));
    const auto point = static_cast<int64_t>(std::min(digits.find('.'), digits.size()));
    const auto first_digit = static_cast<int64_t>(digits.find_first_of("123456789"));
    const std::string exponent(text.substr(std::min(digits.size() + 1, text.size())));
    const bool is_large = std::strtoll(exponent.c_str(), nullptr, 10) > first_digit - point;  // It saturates.
    const double magnitude = is_large ? std::numeric_limits<double>::infinity() : 0.0;
    return text.starts_with('-') ? -magnitude : magnitude;
}

double parse_real(const std::string& text) {
    const std::string_view bare = bare_number(text);
    const char* begin = std::to_address(bare.begin());
    const char* end = std::to_address(bare.end());
    double number = 0;
    const std::from_chars_result result = std::from_chars(begin, end, number);
    require(result.ec != std::errc::invalid_argument && result.ptr == end, "the text '{:.64}' is not a number", text);
    return result.ec == std::errc::result_out_of_range ? beyond_range(bare) : number;
}

/// The low 64 bits. A fraction is dropped.
int64_t parse_integer(const std::string& text) {
    const std::string_view bare = bare_number(text);
    if (const std::optional<std::uint64_t> number = parse_whole<std::uint64_t>(bare)) {
        return static_cast<int64_t>(*number);
    }
    const std::optional<int64_t> negative = parse_whole<int64_t>(bare);
    return negative ? *negative : convert_number<int64_t>(parse_real(text));
}

/// Reading it as a double first would round twice.
double parse_float32(const std::string& text) {
    const std::optional<float> number = parse_whole<float>(bare_number(text));
    return number ? *number : parse_real(text);
}

/// Whether the number comes back, both for a reader that rounds once and for one that goes through a double.
bool reads_back(std::string_view text, double number, ElementType type) {
    const std::optional<double> wide = parse_whole<double>(text);
    if (type == ElementType::kFloat64) {
        return wide == number;
    }
    return wide && static_cast<float>(*wide) == number && parse_whole<float>(text) == number;
}

/// `form` is what `to_chars` takes after the number.
template <typename... Form>
std::string written(double number, Form... form) {
    std::array<char, 32> letters{};
    return {letters.data(), std::to_chars(letters.data(), letters.data() + letters.size(), number, form...).ptr};
}

std::string float_text(double number, ElementType type) {
    if (std::isnan(number)) {
        return "NaN";
    }
    if (std::isinf(number)) {
        return number < 0 ? "-INF" : "INF";
    }
    // Most doubles need far more than eight digits, which the length of their shortest form shows at once.
    constexpr size_t kLongestWithEightDigits = std::string_view("-1.2345678e-308").size();
    if (type == ElementType::kFloat64) {
        if (std::string shortest = written(number); shortest.size() > kLongestWithEightDigits) {
            return shortest;
        }
    }
    // Models look these texts up in tables that were made with eight digits, so that form stays where it is enough.
    std::string text = written(number, std::chars_format::general, 8);
    if (bit_width(type) <= 16 || reads_back(text, number, type)) {
        return text;
    }
    return type == ElementType::kFloat64 ? written(number) : written(number, std::chars_format::general, 9);
}

}  // namespace

std::string fixed_point_text(float number) {
    std::string text = fmt::format("{:f}", number);
    return !std::isfinite(number) || reads_back(text, number, ElementType::kFloat32)
               ? text
               : float_text(number, ElementType::kFloat32);
}

Tensor numbers_to_text(const Tensor& numbers) {
    Tensor result(ElementType::kString, numbers.shape());
    const auto write_each = [&](const auto& elements, const auto& text_of) {
        for (size_t index = 0; index < elements.size(); ++index) {
            set_string(result, index, text_of(elements[index]));
        }
    };
    const auto whole_text = [](auto number) { return std::to_string(number); };
    if (is_float(numbers.type())) {
        write_each(to_doubles(numbers), [&](double number) { return float_text(number, numbers.type()); });
    } else if (numbers.type() == ElementType::kUInt64) {
        write_each(numbers.values<std::uint64_t>(), whole_text);
    } else {
        write_each(to_integers(numbers), whole_text);
    }
    return result;
}

Tensor text_to_numbers(const Tensor& text, ElementType type) {
    constexpr int64_t kCyclesPerText = 64;
    const std::span<const std::string> texts = text.values<std::string>();
    const auto read_each = [&](auto parse) {
        CountedVector<decltype(parse(""))> numbers(texts.size());
        stoppable_for(std::ssize(texts), kCyclesPerText, [&](int64_t index) { numbers[index] = parse(texts[index]); });
        return numbers;
    };
    if (is_integer(type)) {
        return tensor_from_integers(type, text.shape(), read_each(parse_integer));
    }
    return tensor_from_doubles(type, text.shape(),
                               read_each(type == ElementType::kFloat32 ? parse_float32 : parse_real));
}

}  // namespace sardonyx::cpu
