#include "kernels/cpu/text/letter_case.h"

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "core/memory/memory_account.h"
#include "kernels/cpu/text/utf8.h"

namespace sardonyx::cpu {
namespace {

static_assert(sizeof(wchar_t) == sizeof(char32_t), "the locale's tables must cover all of Unicode");

std::optional<std::locale> find_utf8_locale(std::string_view name) {
    // The C library would take a name with a slash as a path, and a model must not choose files.
    std::string language(name.substr(0, name.find('.')));
    std::ranges::replace(language, '-', '_');
    const auto is_plain = [](char letter) { return letter == '_' || std::isalpha(letter, std::locale::classic()); };
    if (language.empty() || !std::ranges::all_of(language, is_plain)) {
        return std::nullopt;
    }
    try {
        return std::locale(std::locale::classic(), language + ".UTF-8", std::locale::ctype);
    } catch (const std::runtime_error&) {
        return std::nullopt;
    }
}

}  // namespace

LetterCase::LetterCase(std::string_view locale_name)
    : locale_(find_utf8_locale(locale_name).value_or(find_utf8_locale("C").value_or(std::locale::classic()))) {}

std::string LetterCase::change(std::string_view text, bool to_upper) const {
    const auto& rules = std::use_facet<std::ctype<wchar_t>>(locale_);
    const MemoryCharge room(text.size(), "text");
    std::string changed;
    changed.reserve(text.size());
    decode_utf8(text, [&](char32_t character) {
        const auto wide = static_cast<wchar_t>(character);
        append_utf8(static_cast<char32_t>(to_upper ? rules.toupper(wide) : rules.tolower(wide)), changed);
    });
    return changed;
}

}  // namespace sardonyx::cpu
