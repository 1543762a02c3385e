#include "kernels/cpu/text/letter_case.h"

#include <utf8proc.h>

#include "core/function_ref.h"
#include "core/memory/memory_account.h"
#include "kernels/cpu/text/utf8.h"

namespace sardonyx::cpu {
namespace {

/// Turkish and Azerbaijani pair i with İ, and ı with I.
bool has_dotless_i(std::string_view locale_name) {
    const std::string_view language = locale_name.substr(0, locale_name.find_first_of("_-."));
    return language == "tr" || language == "az";
}

std::string change_each(std::string_view text, FunctionRef<char32_t(char32_t)> change) {
    const MemoryCharge room(text.size(), "text");
    std::string changed;
    changed.reserve(text.size());
    decode_utf8(text, [&](char32_t character) { append_utf8(change(character), changed); });
    return changed;
}

}  // namespace

LetterCase::LetterCase(std::string_view locale_name) : has_dotless_i_(has_dotless_i(locale_name)) {}

std::string LetterCase::lower(std::string_view text) const {
    return change_each(text, [&](char32_t character) {
        if (has_dotless_i_ && character == U'I') {
            return U'ı';
        }
        return static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(character)));
    });
}

std::string LetterCase::upper(std::string_view text) const {
    return change_each(text, [&](char32_t character) {
        if (has_dotless_i_ && character == U'i') {
            return U'İ';
        }
        // utf8proc gives ß a capital, which Unicode's tables do not.
        if (character == U'ß') {
            return character;
        }
        return static_cast<char32_t>(utf8proc_toupper(static_cast<utf8proc_int32_t>(character)));
    });
}

}  // namespace sardonyx::cpu
