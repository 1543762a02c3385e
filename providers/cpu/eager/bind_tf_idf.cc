// TfIdfVectorizer.

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "core/checked_arithmetic.h"
#include "core/memory/counted_vector.h"
#include "core/tensor/tensor_elements.h"
#include "core/threading/checkpoint.h"
#include "graph/ops/eager/text.h"
#include "kernels/cpu/text/ngram_counter.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kCyclesPerToken = 50;

/// Numbers the distinct words of a pool.
template <typename Word>
class TokenNumbers {
public:
    CountedVector<int64_t> learn(std::span<const Word> words) {
        for (const Word& word : words) {
            numbers_.try_emplace(word, numbers_.size());
        }
        return find(words);
    }

    /// An unknown word gets -1.
    template <typename Given>
    [[nodiscard]] CountedVector<int64_t> find(std::span<const Given> words) const {
        CountedVector<int64_t> tokens;
        tokens.reserve(words.size());
        stoppable_for(std::ssize(words), kCyclesPerToken, [&](int64_t index) {
            const auto entry = numbers_.find(words[index]);
            tokens.push_back(entry != numbers_.end() ? entry->second : -1);
        });
        return tokens;
    }

private:
    std::unordered_map<Word, int64_t> numbers_;
};

class TfIdfVectorizer {
public:
    TfIdfVectorizer(const TfIdfParameters& parameters, ElementType type)
        : most_skipped_(parameters.most_skipped),
          width_(checked_add<int64_t>(std::ranges::max(parameters.columns), 1)),
          counts_once_(parameters.weighting == NgramWeighting::kWeight) {
        add_ngrams(parameters, type == ElementType::kString ? words_.learn(parameters.string_pool)
                                                            : integers_.learn(parameters.integer_pool));
        for (size_t index = 0; index < parameters.weights.size(); ++index) {
            weights_[parameters.columns[index]] = parameters.weights[index];
        }
    }

    [[nodiscard]] Tensor apply(const Tensor& input, ThreadPool& pool) const {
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

private:
    static constexpr int64_t kLongRow = 1 << 20;

    [[nodiscard]] CountedVector<int64_t> tokens_of(const Tensor& input) const {
        if (input.type() == ElementType::kString) {
            return words_.find(input.values<std::string>());
        }
        return input.type() == ElementType::kInt32 ? integers_.find(input.values<std::int32_t>())
                                                   : integers_.find(input.values<int64_t>());
    }

    void add_ngrams(const TfIdfParameters& parameters, std::span<const int64_t> pool) {
        const Integers& starts = parameters.starts;
        const Integers& columns = parameters.columns;
        size_t listed = 0;
        for (int64_t length = 1; length <= std::ssize(starts); ++length) {
            const int64_t begin = starts[length - 1];
            const int64_t end = length < std::ssize(starts) ? starts[length] : std::ssize(pool);
            require(begin >= 0 && begin <= end && end <= std::ssize(pool) && (end - begin) % length == 0,
                    "attribute 'ngram_counts' puts the {}-grams from {} to {} in a pool of {}", length, begin, end,
                    pool.size());
            for (int64_t start = begin; start < end; start += length, ++listed) {
                require(listed < columns.size(), "attribute 'ngram_indexes' has only {} columns", columns.size());
                if (length >= parameters.shortest && length <= parameters.longest) {
                    counter_.add(pool.subspan(start, length), columns[listed]);
                }
            }
        }
    }

    void weigh(std::span<float> counts) const {
        if (!counts_once_ && weights_.empty()) {
            return;
        }
        for (int64_t column = 0; column < width_; ++column) {
            if (float& count = counts[column]; count != 0) {
                count = (counts_once_ ? 1 : count) * (weights_.empty() ? 1 : weights_.at(column));
            }
        }
    }

    int64_t most_skipped_;
    int64_t width_;
    bool counts_once_;
    TokenNumbers<std::string> words_;
    TokenNumbers<int64_t> integers_;
    NgramCounter counter_;
    std::unordered_map<int64_t, float> weights_;
};

Kernel bind_tf_idf(const Node& node, WeightPacker* /*packer*/) {
    const auto vectorizer =
        std::make_shared<const TfIdfVectorizer>(node.parameters.as<TfIdfParameters>(), data_type_of(node));
    return {.compute = [vectorizer](std::span<const Value> inputs, ThreadPool& pool) {
        return std::vector<Value>{vectorizer->apply(inputs[0].tensor(), pool)};
    }};
}

}  // namespace

std::vector<KernelEntry> tf_idf_entries() {
    return {{"TfIdfVectorizer", bind_tf_idf}};
}

}  // namespace sardonyx::cpu
