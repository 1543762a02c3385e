// Operators on strings.

#include <algorithm>
#include <memory>
#include <unordered_set>

#include "core/fail.h"
#include "core/memory/counted_vector.h"
#include "core/tensor/string_elements.h"
#include "graph/ops/eager/text.h"
#include "kernels/cpu/text/letter_case.h"
#include "kernels/cpu/text/murmur_hash.h"
#include "kernels/cpu/text/splitting.h"
#include "kernels/cpu/text/string_codes.h"
#include "kernels/cpu/text/tf_idf.h"
#include "kernels/cpu/text/utf8.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

using TextKernel = std::function<std::vector<Tensor>(std::span<const Tensor>)>;

Kernel on_text_tensors(TextKernel function) {
    return {.compute = [compute = std::move(function)](std::span<const Value> inputs, ThreadPool&) {
        std::vector<Tensor> tensors;
        for (const Value& input : inputs) {
            tensors.push_back(input.tensor());
        }
        const std::vector<Tensor> results = compute(tensors);
        return std::vector<Value>(results.begin(), results.end());
    }};
}

std::vector<Tensor> look_up_codes(std::span<const Tensor> inputs) {
    return {look_up_strings(inputs[0], inputs.subspan(1))};
}

/// The element of `source` that is broadcast to position `index` of `shape`.
const std::string& broadcast_string(const Tensor& source, const Shape& shape, int64_t index) {
    int64_t offset = 0;
    int64_t stride = 1;
    for (size_t from_end = 1; from_end <= source.shape().size(); ++from_end) {
        const int64_t size = source.shape()[source.shape().size() - from_end];
        const int64_t full_size = shape[shape.size() - from_end];
        offset += size == 1 ? 0 : index % full_size * stride;
        stride *= size;
        index /= full_size;
    }
    return source.values<std::string>()[offset];
}

std::vector<Tensor> concatenate_strings(std::span<const Tensor> inputs) {
    const Shape shape = to_shape(broadcast_dims(to_dims(inputs[0].shape()), to_dims(inputs[1].shape()))).value();
    Tensor result(ElementType::kString, shape);
    int64_t index = 0;
    for (std::string& text : result.mutable_values<std::string>()) {
        const std::string& first = broadcast_string(inputs[0], shape, index);
        const std::string& second = broadcast_string(inputs[1], shape, index);
        charge_text(result, first.size() + second.size());
        text.reserve(first.size() + second.size());
        text.append(first).append(second);
        ++index;
    }
    return {result};
}

class StringNormalizer {
public:
    explicit StringNormalizer(const StringNormalizerParameters& parameters)
        : letter_case_(parameters.locale),
          change_(parameters.case_change),
          is_case_sensitive_(parameters.is_case_sensitive) {
        for (const std::string& word : parameters.stop_words) {
            stop_words_.insert(comparable(word));
        }
    }

    std::vector<Tensor> operator()(std::span<const Tensor> inputs) const {
        Shape shape(inputs[0].shape());
        require(shape.size() == 1 || (shape.size() == 2 && shape[0] == 1), "the shape must be [C] or [1, C]");
        CountedVector<std::string_view> kept;
        for (const std::string& word : inputs[0].values<std::string>()) {
            if (stop_words_.empty() || !stop_words_.contains(comparable(word))) {
                kept.emplace_back(word);
            }
        }
        shape.back() = std::max<int64_t>(std::ssize(kept), 1);
        Tensor result(ElementType::kString, shape);
        for (size_t index = 0; index < kept.size(); ++index) {
            if (change_ == CaseChange::kNone) {
                set_string(result, index, kept[index]);
            } else {
                set_string(
                    result, index,
                    change_ == CaseChange::kLower ? letter_case_.lower(kept[index]) : letter_case_.upper(kept[index]));
            }
        }
        return {result};
    }

private:
    [[nodiscard]] std::string comparable(const std::string& word) const {
        return is_case_sensitive_ ? word : letter_case_.lower(word);
    }

    LetterCase letter_case_;
    CaseChange change_;
    bool is_case_sensitive_;
    std::unordered_set<std::string> stop_words_;
};

class Tokenizer {
public:
    explicit Tokenizer(const TokenizerParameters& parameters)
        : padding_(parameters.padding), shortest_(parameters.shortest), marks_ends_(parameters.marks_ends) {
        if (!parameters.token.empty()) {
            token_.emplace(parameters.token);
        }
        for (const std::string& separator : parameters.separators) {
            separators_.emplace_back(separator);
        }
    }

    std::vector<Tensor> operator()(std::span<const Tensor> inputs) const {
        CountedVector<TextPieces> rows;
        for (const std::string& text : inputs[0].values<std::string>()) {
            decode_utf8(text, [](char32_t /*character*/) {});  // Only to refuse other encodings.
            rows.push_back(split(text));
        }
        if (marks_ends_ && !std::ranges::all_of(rows, &TextPieces::empty)) {
            for (TextPieces& row : rows) {
                row.insert(row.begin(), kStartOfText);
                row.push_back(kEndOfText);
            }
        }
        return {pad_pieces(rows, inputs[0].shape(), padding_)};
    }

private:
    static constexpr std::string_view kStartOfText = "\x02";
    static constexpr std::string_view kEndOfText = "\x03";

    [[nodiscard]] TextPieces split(std::string_view text) const {
        if (token_) {
            return split_into_matches(text, *token_, shortest_);
        }
        return separators_.empty() ? split_into_characters(text) : split_at_matches(text, separators_, shortest_);
    }

    std::string padding_;
    int64_t shortest_;
    bool marks_ends_;
    std::optional<TextPattern> token_;
    std::vector<TextPattern> separators_;
};

template <typename Function, typename T>
Kernel bind_text_class(const Node& node) {
    return on_text_tensors(Function(node.parameters.as<T>()));
}

Kernel bind_string_split(const Node& node) {
    const auto& split = node.parameters.as<StringSplitParameters>();
    const std::string delimiter = split.delimiter;
    // A negative limit becomes one that no string reaches.
    const auto most_splits = static_cast<size_t>(split.most_splits);
    return on_text_tensors([=](std::span<const Tensor> inputs) {
        CountedVector<TextPieces> rows;
        for (const std::string& text : inputs[0].values<std::string>()) {
            rows.push_back(split_at_delimiter(text, delimiter, most_splits));
        }
        Tensor counts(ElementType::kInt64, inputs[0].shape());
        std::ranges::transform(rows, counts.mutable_values<int64_t>().begin(), std::ranges::ssize);
        return std::vector{pad_pieces(rows, inputs[0].shape(), ""), counts};
    });
}

Kernel bind_regex_full_match(const Node& node) {
    constexpr int64_t kCyclesPerMatch = 200;
    return on_text_tensors(
        [pattern = TextPattern(node.parameters.as<RegexParameters>().pattern)](std::span<const Tensor> inputs) {
            Tensor matches(ElementType::kBool, inputs[0].shape());
            std::ranges::transform(inputs[0].values<std::string>(), matches.mutable_values<bool>().begin(),
                                   [&](const std::string& text) {
                                       checkpoint(kCyclesPerMatch + std::ssize(text));
                                       return pattern.matches_whole(text);
                                   });
            return std::vector<Tensor>{matches};
        });
}

Kernel bind_murmur_hash(const Node& node) {
    const auto seed = static_cast<std::uint32_t>(node.parameters.as<MurmurHashParameters>().seed);
    return on_text_tensors([seed, type = node.output()->facts.type](std::span<const Tensor> inputs) {
        return std::vector<Tensor>{murmur_hashes(inputs[0], seed, type)};
    });
}

Kernel bind_tf_idf(const Node& node) {
    const auto& given = node.parameters.as<TfIdfParameters>();
    const NgramVocabulary vocabulary{given.string_pool, given.integer_pool, given.starts, given.columns,
                                     given.weights,     given.shortest,     given.longest};
    const auto vectorizer = std::make_shared<const TfIdfVectorizer>(vocabulary, data_type_of(node), given.most_skipped,
                                                                    given.weighting == NgramWeighting::kWeight);
    return {.compute = [vectorizer](std::span<const Value> inputs, ThreadPool& pool) {
        return std::vector<Value>{vectorizer->apply(inputs[0].tensor(), pool)};
    }};
}

}  // namespace

std::vector<KernelEntry> text_entries() {
    return {
        {"NumberStrings", on_text_tensors(number_strings)},
        {"RankStrings", on_text_tensors(rank_strings)},
        {"LookUpStrings", on_text_tensors(look_up_codes)},
        {"StringConcat", on_text_tensors(concatenate_strings)},
        {"StringNormalizer", bind_text_class<StringNormalizer, StringNormalizerParameters>},
        {"StringSplit", bind_string_split},
        {"RegexFullMatch", bind_regex_full_match},
        {"MurmurHash3", bind_murmur_hash},
        {"Tokenizer", bind_text_class<Tokenizer, TokenizerParameters>},
        {"TfIdfVectorizer", bind_tf_idf},
    };
}

}  // namespace sardonyx::cpu
