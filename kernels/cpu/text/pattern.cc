#include "kernels/cpu/text/pattern.h"

#include <re2/re2.h>

#include "core/fail.h"

namespace sardonyx::cpu {

TextPattern::TextPattern(std::string_view expression) {
    RE2::Options options;
    options.set_log_errors(false);
    options.set_longest_match(true);
    compiled_ = std::make_shared<const RE2>(std::string(expression), options);
    require(compiled_->ok(), "'{}' is not a regular expression: {}", expression, compiled_->error());
}

bool TextPattern::matches_whole(std::string_view text) const {
    return compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::ANCHOR_BOTH, nullptr, 0);
}

std::optional<std::string_view> TextPattern::find(std::string_view text, size_t start) const {
    re2::StringPiece match;
    if (start > text.size() ||
        !compiled_->Match({text.data(), text.size()}, start, text.size(), RE2::UNANCHORED, &match, 1)) {
        return std::nullopt;
    }
    return std::string_view(match.data(), match.size());
}

}  // namespace sardonyx::cpu
