#pragma once

#include <string>
#include <vector>

#include "graph/parameters.h"

namespace sardonyx {

enum class CaseChange : std::uint8_t { kNone, kLower, kUpper };

constexpr auto names_of(CaseChange /*change*/) {
    return names({"NONE", "LOWER", "UPPER"});
}

struct StringNormalizerParameters {
    CaseChange case_change = CaseChange::kNone;
    std::vector<std::string> stop_words;
    bool is_case_sensitive = false;  ///< In finding the stop words.
    std::string locale = "en_US";
};

inline auto fields_of(const StringNormalizerParameters& normalizer) {
    return fields({{"case_change", normalizer.case_change},
                   {"stop_words", normalizer.stop_words},
                   {"is_case_sensitive", normalizer.is_case_sensitive},
                   {"locale", normalizer.locale}});
}

struct StringSplitParameters {
    std::string delimiter;     ///< Without one, any run of white space.
    int64_t most_splits = -1;  ///< A negative number sets no limit.
};

inline auto fields_of(const StringSplitParameters& split) {
    return fields({{"delimiter", split.delimiter}, {"most_splits", split.most_splits}});
}

struct RegexParameters {
    std::string pattern;
};

inline auto fields_of(const RegexParameters& regex) {
    return fields({{"pattern", regex.pattern}});
}

/// A pattern for the tokens, or patterns for what lies between them. With neither, each character is a token.
struct TokenizerParameters {
    std::string token;
    std::vector<std::string> separators;
    int64_t shortest = 1;  ///< Tokens with fewer characters are dropped.
    bool marks_ends = false;
    std::string padding;
};

inline auto fields_of(const TokenizerParameters& tokenizer) {
    return fields({{"token", tokenizer.token},
                   {"separators", tokenizer.separators},
                   {"shortest", tokenizer.shortest},
                   {"marks_ends", tokenizer.marks_ends},
                   {"padding", tokenizer.padding}});
}

struct MurmurHashParameters {
    int64_t seed = 0;
    bool is_unsigned = true;
};

inline auto fields_of(const MurmurHashParameters& hash) {
    return fields({{"seed", hash.seed}, {"is_unsigned", hash.is_unsigned}});
}

enum class NgramWeighting : std::uint8_t { kCount, kWeight, kWeightedCount };

constexpr auto names_of(NgramWeighting /*weighting*/) {
    return names({"TF", "IDF", "TFIDF"});
}

struct TfIdfParameters {
    // The words of all n-grams, in one of the two pools. Those of length `i + 1` begin at `starts[i]`.
    std::vector<std::string> string_pool;
    Integers integer_pool;
    Integers starts;

    Integers columns;            ///< Of each n-gram in the output. There is at least one.
    std::vector<float> weights;  ///< Of each n-gram, or none.
    NgramWeighting weighting = NgramWeighting::kCount;
    int64_t shortest = 1;
    int64_t longest = 1;
    int64_t most_skipped = 0;
};

inline auto fields_of(const TfIdfParameters& vectorizer) {
    return fields({{"string_pool", vectorizer.string_pool},
                   {"integer_pool", vectorizer.integer_pool},
                   {"starts", vectorizer.starts},
                   {"columns", vectorizer.columns},
                   {"weights", vectorizer.weights},
                   {"weighting", vectorizer.weighting},
                   {"shortest", vectorizer.shortest},
                   {"longest", vectorizer.longest},
                   {"most_skipped", vectorizer.most_skipped}});
}

}  // namespace sardonyx
