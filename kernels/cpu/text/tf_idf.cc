#include "kernels/cpu/text/tf_idf.h"

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/tensor/shape.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kCyclesPerToken = 50;
constexpr int64_t kLongRow = 1 << 20;

/// An unknown word gets -1.
template <typename Word, typename Given>
CountedVector<int64_t> find_tokens(const std::unordered_map<Word, int64_t>& numbers, std::span<const Given> words) {
    CountedVector<int64_t> tokens;
    tokens.reserve(words.size());
    stoppable_for(std::ssize(words), kCyclesPerToken, [&](int64_t index) {
        const auto entry = numbers.find(words[index]);
        tokens.push_back(entry != numbers.end() ? entry->second : -1);
    });
    return tokens;
}

template <typename Word>
CountedVector<int64_t> learn_tokens(std::unordered_map<Word, int64_t>& numbers, std::span<const Word> words) {
    for (const Word& word : words) {
        numbers.try_emplace(word, numbers.size());
    }
    return find_tokens(numbers, words);
}

}  // namespace

TfIdfVectorizer::TfIdfVectorizer(const NgramVocabulary& vocabulary, ElementType type, int64_t most_skipped,
                                 bool counts_once)
    : most_skipped_(most_skipped),
      width_(checked_add<int64_t>(std::ranges::max(vocabulary.columns), 1)),
      counts_once_(counts_once) {
    add_ngrams(vocabulary, type == ElementType::kString ? learn_tokens(words_, vocabulary.string_pool)
                                                        : learn_tokens(integers_, vocabulary.integer_pool));
    for (size_t index = 0; index < vocabulary.weights.size(); ++index) {
        weights_[vocabulary.columns[index]] = vocabulary.weights[index];
    }
}

Tensor TfIdfVectorizer::apply(const Tensor& input, ThreadPool& pool) const {
    const Shape shape(input.shape());
    require(shape.size() <= 2, "the input must be a vector or a matrix");
    const int64_t rows = shape.size() == 2 ? shape[0] : 1;
    const int64_t length = shape.empty() ? 1 : shape.back();
    const CountedVector<int64_t> tokens = tokens_of(input);
    Tensor result(ElementType::kFloat32, shape.size() == 2 ? Shape{rows, width_} : Shape{width_});
    const std::span<float> counts = result.mutable_values<float>();
    pool.parallel_for(rows, kCyclesPerToken * std::min(length, kLongRow) + width_, [&](WorkRange range) {
        for (int64_t row = range.begin; row < range.end; ++row) {
            const std::span<float> row_counts = counts.subspan(row * width_, width_);
            counter_.count(std::span(tokens).subspan(row * length, length), most_skipped_, row_counts);
            weigh(row_counts);
        }
    });
    return result;
}

CountedVector<int64_t> TfIdfVectorizer::tokens_of(const Tensor& input) const {
    if (input.type() == ElementType::kString) {
        return find_tokens(words_, input.values<std::string>());
    }
    return input.type() == ElementType::kInt32 ? find_tokens(integers_, input.values<std::int32_t>())
                                               : find_tokens(integers_, input.values<int64_t>());
}

void TfIdfVectorizer::add_ngrams(const NgramVocabulary& vocabulary, std::span<const int64_t> pool) {
    const std::span<const int64_t> starts = vocabulary.starts;
    const std::span<const int64_t> columns = vocabulary.columns;
    size_t listed = 0;
    for (int64_t length = 1; length <= std::ssize(starts); ++length) {
        const int64_t begin = starts[length - 1];
        const int64_t end = length < std::ssize(starts) ? starts[length] : std::ssize(pool);
        require(begin >= 0 && begin <= end && end <= std::ssize(pool) && (end - begin) % length == 0,
                "attribute 'ngram_counts' puts the {}-grams from {} to {} in a pool of {}", length, begin, end,
                pool.size());
        for (int64_t start = begin; start < end; start += length, ++listed) {
            require(listed < columns.size(), "attribute 'ngram_indexes' has only {} columns", columns.size());
            if (length >= vocabulary.shortest && length <= vocabulary.longest) {
                counter_.add(pool.subspan(start, length), columns[listed]);
            }
        }
    }
}

void TfIdfVectorizer::weigh(std::span<float> counts) const {
    if (!counts_once_ && weights_.empty()) {
        return;
    }
    for (int64_t column = 0; column < width_; ++column) {
        if (float& count = counts[column]; count != 0) {
            count = (counts_once_ ? 1 : count) * (weights_.empty() ? 1 : weights_.at(column));
        }
    }
}

}  // namespace sardonyx::cpu
