#pragma once

#include <locale>
#include <string>
#include <string_view>

namespace sardonyx::cpu {

/// Changes the case of UTF-8 text, one character for one. It throws for text that is not UTF-8.
class LetterCase {
public:
    /// Follows a locale such as `tr_TR` if the system has it, and otherwise Unicode's rules for no language.
    explicit LetterCase(std::string_view locale_name);

    [[nodiscard]] std::string lower(std::string_view text) const { return change(text, false); }
    [[nodiscard]] std::string upper(std::string_view text) const { return change(text, true); }

private:
    [[nodiscard]] std::string change(std::string_view text, bool to_upper) const;

    std::locale locale_;
};

}  // namespace sardonyx::cpu
