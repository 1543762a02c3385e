#include "generation/sequence.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "kernels/common/random_bits.h"
#include "kernels/cpu/reduce/token_sampling.h"

namespace sardonyx::generation {
namespace {

/// The logits of so many rows take less memory than the layers do for a whole chunk.
constexpr int64_t kMaxScoredRows = 64;

std::vector<ScoredToken> likeliest(std::span<const float> logits, int count, const ScoredToken& known) {
    std::vector<TokenId> order(logits.size());
    std::iota(order.begin(), order.end(), 0);
    const auto end = order.begin() + std::min<std::ptrdiff_t>(count, std::ssize(order));
    std::ranges::partial_sort(order, end, {}, [&](TokenId token) { return std::pair(-logits[token], token); });
    std::vector<ScoredToken> tokens;
    for (const TokenId token : std::span(order.begin(), end)) {
        tokens.push_back({token, logits[token] - logits[known.id] + known.log_probability});
    }
    return tokens;
}

}  // namespace

Sequence::Sequence(GenerationRequest request, int64_t context_length, CacheMemory& memory,
                   std::shared_ptr<TokenStream> stream)
    : cache(memory, false),
      request_(std::move(request)),
      memory_(memory),
      stream_(std::move(stream)),
      prompt_length_(std::ssize(request_.prompt)),
      max_length_(prompt_length_ + std::min(request_.max_tokens, context_length - prompt_length_)) {
    for (const TokenId token : std::exchange(request_.prompt, {})) {
        append(token);
    }
    drop_cache();
}

bool Sequence::is_long() const {
    return length() > memory_.layout().switch_length.value_or(length());
}

void Sequence::reuse(KvCache other) {
    cache = std::move(other);
    const std::scoped_lock lock(stream_->mutex);
    stream_->summary.reused_tokens = length() == prompt_length_ ? cache.length() : stream_->summary.reused_tokens;
}

void Sequence::drop_cache() {
    cache = KvCache(memory_, is_long());
}

void Sequence::append(TokenId token) {
    text_.push_back(token);
    if (request_.repetition_penalty != 1) {
        penalized_.insert(token);
    }
}

std::vector<TokenId> Sequence::draft(double row_cost) {
    lookup_.follow(text_);
    const int64_t end =
        std::min(max_length_ - 1, is_long() ? max_length_ : memory_.layout().switch_length.value_or(max_length_));
    return is_scoring() ? std::vector<TokenId>() : lookup_.draft(text_, row_cost, end - length());
}

/// For the token at this position. Its draw depends on nothing else, so neither batches nor drafts change it.
RowSampling Sequence::sampling_of(int64_t position, std::span<const TokenId> drafted) const {
    constexpr int kDigits = significant_digits(ElementType::kFloat32);
    const std::uint64_t bits =
        random_bits_at(random_bits_at(request_.seed.value_or(0)) + static_cast<std::uint64_t>(position));
    const float draw = static_cast<float>(bits >> (64 - kDigits)) / (1 << kDigits);
    RowSampling row{{request_.temperature, request_.top_p, request_.min_p, request_.repetition_penalty, draw},
                    {request_.top_k, position < length() ? text_[position] : -1}};
    if (request_.repetition_penalty != 1 && position >= length()) {
        row.penalized.assign(penalized_.begin(), penalized_.end());
        for (const TokenId token : drafted) {
            if (std::ranges::find(row.penalized, token) == row.penalized.end()) {
                row.penalized.push_back(token);
            }
        }
    }
    return row;
}

Run Sequence::next_run(int64_t most, const std::vector<TokenId>& draft) {
    const int64_t end = cache.length() + std::min({most, pending(), is_scoring() ? kMaxScoredRows : most});
    Run run{&cache, {text_.begin() + cache.length(), text_.begin() + end}};
    const int64_t first_wanted = is_scoring() ? std::max(scored_, cache.length()) + 1 : length();
    for (int64_t position = first_wanted; position <= end; ++position) {
        run.rows.push_back(sampling_of(position, {}));
    }
    for (size_t count = 1; count <= draft.size(); ++count) {
        run.tokens.push_back(draft[count - 1]);
        run.rows.push_back(sampling_of(end + static_cast<int64_t>(count), std::span(draft).first(count)));
    }
    return run;
}

GeneratedToken Sequence::token_from(const RowSampling& sampling, StepResult& result, int64_t row) const {
    GeneratedToken token{{result.tokens.values<int64_t>()[row], result.log_probabilities.values<float>()[row]}};
    std::span<float> logits;
    if (wants_logits() && sampling.counts.forced < 0) {
        const auto vocabulary = static_cast<size_t>(memory_.layout().vocabulary);
        logits = result.logits.value().mutable_values<float>().subspan(row * vocabulary, vocabulary);
    }
    if (request_.logits_hook && !logits.empty()) {
        request_.logits_hook(text_, logits);
        std::vector<float> scratch(2 * logits.size());
        const auto [id, log_probability] =
            cpu::sample_token(logits, sampling.numbers, sampling.counts, sampling.penalized, scratch.data());
        token = {{id, log_probability}};
    }
    require(token.id >= 0, "the logits after {} tokens hold NaN or infinity, or leave no token to choose", length());
    if (request_.alternatives > 0 && !logits.empty()) {
        token.alternatives = likeliest(logits, request_.alternatives, token);
    }
    return token;
}

void Sequence::advance(const Run& run, StepResult& result, int64_t first_row) {
    const int64_t drafted = std::max<int64_t>(std::ssize(run.tokens) - pending(), 0);
    const std::span draft = std::span(run.tokens).last(drafted);
    cache.keep_up_to(cache.length() + std::ssize(run.tokens) - drafted);
    for (size_t index = 0; index < run.rows.size() && !is_finished(); ++index) {
        if (run.rows[index].counts.forced < 0 && length() >= max_length_) {
            break;
        }
        const GeneratedToken token = token_from(run.rows[index], result, first_row + static_cast<int64_t>(index));
        const std::scoped_lock lock(stream_->mutex);
        if (run.rows[index].counts.forced >= 0) {
            stream_->summary.prompt_log_probabilities.push_back(token.log_probability);
            ++scored_;
            continue;
        }
        if (std::ranges::count(request_.stop_tokens.value(), token.id) > 0) {
            stream_->summary.finish_reason = FinishReason::kStopToken;
            is_finished_ = true;
            break;
        }
        append(token.id);
        stream_->tokens.push_back(token);
        stream_->summary.drafted_tokens += index == 0 ? drafted : 0;
        if (index >= draft.size() || draft[index] != token.id) {
            break;
        }
        cache.keep_up_to(cache.length() + 1);
        ++stream_->summary.accepted_tokens;
    }
    cache.let_go_of_unused_pages();
    if (length() >= max_length_ && (pending() == 0 || length() > prompt_length_)) {
        finish(FinishReason::kLength);
    } else if (cache.is_long() != is_long()) {
        drop_cache();
    }
}

void Sequence::finish(FinishReason reason, const std::exception_ptr& error) {
    is_finished_ = true;
    const std::scoped_lock lock(stream_->mutex);
    if (stream_->summary.finish_reason == FinishReason::kUnfinished) {
        stream_->summary.finish_reason = reason;
        stream_->error = error;
    }
}

}  // namespace sardonyx::generation
