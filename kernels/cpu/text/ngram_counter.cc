#include "kernels/cpu/text/ngram_counter.h"

#include <algorithm>

#include "core/fail.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

uint64_t trie_edge(uint64_t node, int64_t token) {
    return (node << 32) | static_cast<uint64_t>(token);
}

}  // namespace

void NgramCounter::add(std::span<const int64_t> ngram, int64_t column) {
    uint32_t node = 0;
    for (const int64_t token : ngram) {
        const auto [edge, is_new] = edges_.try_emplace(trie_edge(node, token), columns_.size());
        if (is_new) {
            columns_.push_back(kNoColumn);
        }
        node = edge->second;
    }
    require(columns_[node] == kNoColumn, "columns {} and {} have the same n-gram", columns_[node], column);
    columns_[node] = column;
    longest_ = std::max(longest_, ngram.size());
}

void NgramCounter::count(std::span<const int64_t> tokens, int64_t most_skipped, std::span<float> columns) const {
    const int64_t length = std::ssize(tokens);
    const int64_t widest_step = longest_ > 1 ? std::min(most_skipped, length) + 1 : 1;
    constexpr int64_t kCyclesPerToken = 50;
    CheckpointCounter counter;
    for (int64_t step = 1; step <= widest_step; ++step) {
        for (int64_t start = 0; start < length; ++start) {
            counter.add(kCyclesPerToken);
            uint32_t node = 0;
            for (int64_t position = start; position < length && tokens[position] >= 0; position += step) {
                const auto edge = edges_.find(trie_edge(node, tokens[position]));
                if (edge == edges_.end()) {
                    break;
                }
                node = edge->second;
                // A single token is the same occurrence at every step.
                if (columns_[node] != kNoColumn && (step == 1 || position != start)) {
                    columns[columns_[node]] += 1;
                }
            }
        }
    }
}

}  // namespace sardonyx::cpu
