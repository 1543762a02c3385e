#include "generation/conversations.h"

#include <algorithm>

namespace sardonyx::generation {
namespace {

int64_t common_length(std::span<const TokenId> left, std::span<const TokenId> right) {
    return std::ranges::mismatch(left, right).in1 - left.begin();
}

/// How many tokens of the sequence the cache of another text can give.
int64_t usable_length(const Sequence& sequence, std::span<const TokenId> text, const KvCache& cache) {
    const int64_t length = std::min({common_length(sequence.text(), text), cache.length(), sequence.reusable_length()});
    return cache.is_long() == sequence.cache.is_long() && cache.can_rewind_to(length) ? length : 0;
}

}  // namespace

void Conversations::keep(Sequence& finished) {
    const std::span text = std::span(finished.text()).first(finished.cache.length());
    if (text.empty()) {
        return;
    }
    std::erase_if(kept_, [&](const Conversation& earlier) {
        return common_length(earlier.text, text) == std::ssize(earlier.text);
    });
    finished.cache.let_go_of_unused_pages();
    kept_.push_front({{text.begin(), text.end()}, std::move(finished.cache)});
    while (kept_.size() > most_) {
        kept_.pop_back();
    }
}

void Conversations::find_prefix(Sequence& sequence, std::span<const std::unique_ptr<Sequence>> running) {
    const KvCache* best = nullptr;
    int64_t best_length = 0;
    const auto consider = [&](std::span<const TokenId> text, const KvCache& cache, int64_t least) {
        if (const int64_t length = usable_length(sequence, text, cache); length > best_length && length >= least) {
            best = &cache;
            best_length = length;
        }
    };
    // Tensors cannot be shared, so they are taken only by what is more or less the same conversation.
    for (const Conversation& conversation : kept_) {
        consider(conversation.text, conversation.cache,
                 conversation.cache.tensors.empty() ? 1 : conversation.cache.length() / 2);
    }
    for (const std::unique_ptr<Sequence>& other : running) {
        if (other->cache.tensors.empty()) {
            consider(other->text(), other->cache, 1);
        }
    }
    if (best == nullptr) {
        return;
    }
    KvCache cache = *best;
    const bool is_taken_over = best_length == best->length() || !best->tensors.empty();
    std::erase_if(kept_,
                  [&](const Conversation& conversation) { return is_taken_over && &conversation.cache == best; });
    cache.keep_up_to(best_length);
    cache.let_go_of_unused_pages();
    sequence.reuse(std::move(cache));
}

bool Conversations::forget_oldest() {
    if (kept_.empty()) {
        return false;
    }
    kept_.pop_back();
    return true;
}

}  // namespace sardonyx::generation
