#include "generation/prompt_lookup.h"

#include <algorithm>
#include <utility>

namespace sardonyx::generation {
namespace {

// These bound the search, which would otherwise be quadratic in a text that repeats itself.
constexpr int kMaxCandidates = 16;
constexpr int64_t kMaxComparedTokens = 32;

/// About the last ten observations count.
constexpr double kLearningRate = 0.1;

}  // namespace

size_t PromptLookup::class_of(int64_t match_length) {
    constexpr std::array<int64_t, 3> kLeastLengths{3, 5, 9};
    return std::ranges::upper_bound(kLeastLengths, match_length) - kLeastLengths.begin();
}

void PromptLookup::follow(std::span<const TokenId> text) {
    const bool is_prompt = earlier_.empty();
    for (auto place = std::ssize(earlier_); place < std::ssize(text); ++place) {
        const auto pair = static_cast<std::uint64_t>(place > 0 ? text[place - 1] : -1) << 32 ^
                          static_cast<std::uint64_t>(text[place]);
        earlier_.push_back(std::exchange(latest_.try_emplace(pair, -1).first->second, place));
        const bool is_hit = match_length_ > 0 && text[guess_] == text[place];
        if (match_length_ > 0) {
            double& rate = hit_rates_[class_of(match_length_)];
            rate += kLearningRate * ((is_hit ? 1 : 0) - rate);
        }
        if (is_hit) {
            ++guess_;
            ++match_length_;
        } else if (!is_prompt || place + 1 == std::ssize(text)) {
            find_match(text.first(place + 1));
        }
    }
}

void PromptLookup::find_match(std::span<const TokenId> text) {
    const int64_t last = std::ssize(text) - 1;
    match_length_ = 0;
    int64_t place = earlier_[last];
    for (int tried = 0; place >= 0 && tried < kMaxCandidates; ++tried, place = earlier_[place]) {
        int64_t length = 0;
        while (length <= place && length < kMaxComparedTokens && text[place - length] == text[last - length]) {
            ++length;
        }
        if (length > match_length_) {
            guess_ = place + 1;
            match_length_ = length;
        }
    }
}

std::vector<TokenId> PromptLookup::draft(std::span<const TokenId> text, double row_cost, int64_t most) const {
    std::vector<TokenId> tokens;
    double chance = 1;
    double expected_tokens = 1;
    for (int64_t count = 0; match_length_ > 0 && count < std::min(most, kMaxDraft); ++count) {
        // A row pays if it raises the tokens for each unit of time.
        chance *= hit_rates_[class_of(match_length_ + count)];
        if (chance / row_cost <= expected_tokens / (1 + row_cost * static_cast<double>(count))) {
            break;
        }
        expected_tokens += chance;
        const int64_t place = guess_ + count;
        const TokenId next = place < std::ssize(text) ? text[place] : tokens[place - std::ssize(text)];
        tokens.push_back(next);
    }
    return tokens;
}

double RowCost::among(int64_t texts) const {
    return share_ * static_cast<double>(texts) / (1 + share_ * static_cast<double>(texts - 1));
}

void RowCost::observe(int64_t rows, double seconds) {
    constexpr double kLeastShare = 0.03;
    if (rows == 1) {
        // A step that had to be planned first, or was disturbed, says little.
        one_row_seconds_ = one_row_seconds_ > 0 ? std::min(seconds, one_row_seconds_ * (1 + kLearningRate)) : seconds;
        // Without drafts there is nothing to learn from, so a high cost is slowly forgotten.
        share_ += kLearningRate * kLearningRate * (kUsual - share_);
    } else if (one_row_seconds_ > 0) {
        const double share = (seconds / one_row_seconds_ - 1) / static_cast<double>(rows - 1);
        share_ += kLearningRate * (std::clamp(share, kLeastShare, 1.0) - share_);
    }
}

}  // namespace sardonyx::generation
