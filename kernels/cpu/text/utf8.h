#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/function_ref.h"

namespace sardonyx::cpu {

/// Throws if the text is not UTF-8.
void decode_utf8(std::string_view text, FunctionRef<void(char32_t)> visit);

void append_utf8(char32_t character, std::string& text);

/// The bytes of the character that starts with `lead`.
std::size_t utf8_character_size(char lead);

/// The characters in text that is known to be UTF-8.
std::size_t utf8_length(std::string_view text);

}  // namespace sardonyx::cpu
