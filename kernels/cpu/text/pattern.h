#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace re2 {
class RE2;
}

namespace sardonyx::cpu {

/// A regular expression in the syntax of RE2, which matches in linear time. Threads may share one.
class TextPattern {
public:
    /// Throws if the expression is malformed.
    explicit TextPattern(std::string_view expression);

    [[nodiscard]] bool matches_whole(std::string_view text) const;

    /// The longest of the leftmost matches that start at or after `start`.
    [[nodiscard]] std::optional<std::string_view> find(std::string_view text, std::size_t start) const;

private:
    std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace sardonyx::cpu
