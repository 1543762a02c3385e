#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>

#include "core/memory/counted_vector.h"
#include "core/threading/thread_pool.h"
#include "kernels/cpu/text/ngram_counter.h"
#include "sardonyx/tensor.h"

namespace sardonyx::cpu {

/// The n-grams to count. Their words lie in one of the two pools, and those of length `i + 1` begin at `starts[i]`.
struct NgramVocabulary {
    std::span<const std::string> string_pool;
    std::span<const int64_t> integer_pool;
    std::span<const int64_t> starts;
    std::span<const int64_t> columns;  ///< Of each n-gram in the output. There is at least one.
    std::span<const float> weights;    ///< Of each n-gram, or none.
    int64_t shortest;
    int64_t longest;
};

/// Turns each row of words into the weighted counts of its n-grams.
class TfIdfVectorizer {
public:
    /// `type` is that of the words. With `counts_once`, an n-gram that occurs at all counts as one.
    TfIdfVectorizer(const NgramVocabulary& vocabulary, ElementType type, int64_t most_skipped, bool counts_once);

    [[nodiscard]] Tensor apply(const Tensor& input, ThreadPool& pool) const;

private:
    [[nodiscard]] CountedVector<int64_t> tokens_of(const Tensor& input) const;
    void add_ngrams(const NgramVocabulary& vocabulary, std::span<const int64_t> pool);
    void weigh(std::span<float> counts) const;

    int64_t most_skipped_;
    int64_t width_;
    bool counts_once_;
    // The numbers of the distinct words.
    std::unordered_map<std::string, int64_t> words_;
    std::unordered_map<int64_t, int64_t> integers_;
    NgramCounter counter_;
    std::unordered_map<int64_t, float> weights_;
};

}  // namespace sardonyx::cpu
