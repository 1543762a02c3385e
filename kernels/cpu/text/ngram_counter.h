#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

namespace sardonyx::cpu {

/// Counts the n-grams of a vocabulary in rows of tokens. A token is a number below 2^32, or negative if
/// no n-gram holds it.
class NgramCounter {
public:
    /// Throws if the n-gram is known already.
    void add(std::span<const int64_t> ngram, int64_t column);

    /// Adds one to the column of each occurrence whose tokens are evenly spaced, with up to `most_skipped` between.
    void count(std::span<const int64_t> tokens, int64_t most_skipped, std::span<float> columns) const;

private:
    static constexpr int64_t kNoColumn = -1;

    // A trie, whose root is node 0. An edge is keyed by its node in the high half and its token in the low one.
    std::unordered_map<uint64_t, uint32_t> edges_;
    std::vector<int64_t> columns_{kNoColumn};
    size_t longest_ = 0;
};

}  // namespace sardonyx::cpu
