#pragma once

#include <unordered_set>

#include "generation/decoder.h"
#include "generation/prompt_lookup.h"
#include "generation/token_stream.h"

namespace sardonyx::generation {

/// A request as it runs: its text so far, its cache, and how it chooses tokens.
class Sequence {
public:
    /// The request has been checked, and has its seed and its stop tokens.
    Sequence(GenerationRequest request, int64_t context_length, CacheMemory& memory,
             std::shared_ptr<TokenStream> stream);

    [[nodiscard]] const std::vector<TokenId>& text() const { return text_; }
    [[nodiscard]] int64_t length() const { return std::ssize(text_); }
    [[nodiscard]] int64_t max_length() const { return max_length_; }
    [[nodiscard]] bool is_finished() const { return is_finished_ || stream_->is_cancelled; }
    [[nodiscard]] bool wants_logits() const { return request_.logits_hook || request_.alternatives > 0; }

    /// The tokens that are not in the cache yet. It is one, once the prompt is through.
    [[nodiscard]] int64_t pending() const { return length() - cache.length(); }

    /// The most tokens that it could take from another text's cache.
    [[nodiscard]] int64_t reusable_length() const { return is_scoring() ? scored_ : length() - 1; }

    /// Starts from that cache, at its length.
    void reuse(KvCache other);

    void drop_cache();

    /// Guesses of the tokens after the one that is pending.
    std::vector<TokenId> draft(double row_cost);

    /// The next pending tokens, up to `most`, and the draft behind them.
    Run next_run(int64_t most, const std::vector<TokenId>& draft);

    /// Takes the tokens that a step has given for its run, from that row of the result on.
    void advance(const Run& run, StepResult& result, int64_t first_row);

    void finish(FinishReason reason, const std::exception_ptr& error = nullptr);

    KvCache cache;

private:
    [[nodiscard]] bool is_scoring() const { return request_.scores_prompt && scored_ + 1 < prompt_length_; }
    [[nodiscard]] bool is_long() const;
    [[nodiscard]] RowSampling sampling_of(int64_t position, std::span<const TokenId> drafted) const;
    GeneratedToken token_from(const RowSampling& sampling, StepResult& result, int64_t row) const;
    void append(TokenId token);

    GenerationRequest request_;
    CacheMemory& memory_;
    std::shared_ptr<TokenStream> stream_;
    std::vector<TokenId> text_;
    int64_t prompt_length_;
    int64_t max_length_;
    int64_t scored_ = 0;
    bool is_finished_ = false;
    std::unordered_set<TokenId> penalized_;
    PromptLookup lookup_;
};

}  // namespace sardonyx::generation
