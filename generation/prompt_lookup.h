#pragma once

#include <array>
#include <span>
#include <unordered_map>
#include <vector>

#include "sardonyx/generator.h"

namespace sardonyx::generation {

/// Guesses that a text will go on as it did when it last ended alike. It checks its guess against every token that
/// comes, drafted or not, and so knows for nothing how far it can be trusted.
class PromptLookup {
public:
    static constexpr int64_t kMaxDraft = 15;

    /// Takes in the tokens that are new since the last call. Those after the first call count towards its record.
    void follow(std::span<const TokenId> text);

    /// The guesses that are worth their rows, if each row costs that share of a plain step's time for one token.
    [[nodiscard]] std::vector<TokenId> draft(std::span<const TokenId> text, double row_cost, int64_t most) const;

private:
    static size_t class_of(int64_t match_length);
    void find_match(std::span<const TokenId> text);

    /// Chains of the places where each pair of tokens has ended, from the latest.
    std::unordered_map<std::uint64_t, int64_t> latest_;
    std::vector<int64_t> earlier_;

    int64_t guess_ = 0;         // The place of the token that is guessed to come next.
    int64_t match_length_ = 0;  // How many before it equal the end of the text. Zero if there is no guess.

    /// How often a guess is right, by the class of its match's length.
    std::array<double, 4> hit_rates_{0.2, 0.4, 0.6, 0.85};
};

/// What one more row adds to a step, as a share of a step of one row.
class RowCost {
public:
    /// For one more row beside those of so many texts, as a share of each one's time.
    [[nodiscard]] double among(int64_t texts) const;

    void observe(int64_t rows, double seconds);

private:
    static constexpr double kUsual = 0.15;

    double share_ = kUsual;
    double one_row_seconds_ = 0;
};

}  // namespace sardonyx::generation
