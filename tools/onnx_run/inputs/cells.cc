#include "tools/onnx_run/inputs/cells.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/values/elements.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr auto kMissingWords =
    std::to_array<std::string_view>({"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none"});

/// Removes the first of these that `text` starts with.
bool take_prefix(std::string_view& text, std::initializer_list<std::string_view> prefixes) {
    const auto* found = std::ranges::find_if(prefixes, [&](std::string_view each) { return text.starts_with(each); });
    text.remove_prefix(found != prefixes.end() ? found->size() : 0);
    return found != prefixes.end();
}

std::string_view take_digits(std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
    text.remove_prefix(digits.size());
    return digits;
}

std::string take_sign(std::string_view& text) {
    return !take_prefix(text, {"+"}) && take_prefix(text, {"-", "\u2212"}) ? "-" : "";
}

}  // namespace

std::optional<std::string> plain_number(std::string_view text, DecimalMark mark) {
    text = trimmed(text);
    std::string plain = take_sign(text);
    const std::string_view lead = take_digits(text);
    const std::string word = lead.empty() ? lower_case(text) : "";
    if (word == "inf" || word == "infinity" || word == "\u221e") {
        return plain + "inf";
    }
    if (plain.empty() && (word == "true" || word == "false")) {
        return word == "true" ? "1" : "0";
    }
    plain += lead;
    const bool may_have_groups = !lead.empty() && lead.size() <= 3 && lead.front() != '0';
    const std::string_view other_mark = mark == DecimalMark::kPoint ? "," : ".";
    while (may_have_groups && take_prefix(text, {other_mark, " ", "\u00a0", "\u202f", "'", "\u2019"})) {
        const std::string_view group = take_digits(text);
        if (group.size() != 3) {
            return std::nullopt;
        }
        plain += group;
    }
    if (take_prefix(text, {mark == DecimalMark::kPoint ? "." : ","})) {
        plain += "." + std::string(take_digits(text));
    }
    const bool has_digit = plain.find_first_of(kDigits) != std::string::npos;
    if (take_prefix(text, {"e", "E"})) {
        plain += "e" + take_sign(text);
        plain += take_digits(text);
    }
    const bool is_whole = text.empty() && !plain.ends_with('e') && !plain.ends_with('-');
    return has_digit && is_whole ? std::optional(plain) : std::nullopt;
}

bool is_missing(std::string_view text) {
    return std::ranges::find(kMissingWords, lower_case(trimmed(text))) != kMissingWords.end();
}

void store_cell(sardonyx::Tensor& tensor, std::size_t index, std::string_view text, DecimalMark mark) {
    if (tensor.type() == sardonyx::ElementType::kString) {
        tensor.mutable_values<std::string>()[index] = text;
        return;
    }
    const std::optional<std::string> plain = plain_number(text, mark);
    if (!plain && !is_missing(text)) {
        refuse("'{}' is not a number", text);
    }
    if (!plain && !is_float(tensor.type())) {
        refuse("the value is missing, and {} has no NaN to stand for it", type_name(tensor.type()));
    }
    // Spreadsheets and pandas write integers as 3.0 and 1e3. Beyond 2^53 that form may have lost digits.
    const std::optional<double> number = parse_real(plain.value_or("nan"));
    const bool is_long = !is_float(tensor.type()) && std::abs(number.value_or(0)) >= 0x1p53;
    if (!number || (is_long && plain->find_first_of(".e") != std::string::npos) ||
        !set_number(tensor, index, is_long ? std::stold(*plain) : number.value_or(0))) {
        refuse("'{}' does not fit the type {}", text, type_name(tensor.type()));
    }
}

}  // namespace onnx_run
