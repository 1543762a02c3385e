#pragma once

#include <string>
#include <string_view>

namespace sardonyx::cpu {

/// Changes the case of UTF-8 text, one character for one. It throws for text that is not UTF-8.
class LetterCase {
public:
    /// Follows Unicode's rules for the language of a locale such as `tr_TR`, whatever locales the system has.
    explicit LetterCase(std::string_view locale_name);

    [[nodiscard]] std::string lower(std::string_view text) const;
    [[nodiscard]] std::string upper(std::string_view text) const;

private:
    bool has_dotless_i_;
};

}  // namespace sardonyx::cpu
