// Operators on strings.

#include <algorithm>

#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/ops/eager/text.h"

namespace sardonyx {
namespace {

StringNormalizerParameters read_string_normalizer(const SourceNode& node) {
    StringNormalizerParameters normalizer;
    node.attributes.read("case_change_action", normalizer.case_change);
    node.attributes.read("stopwords", normalizer.stop_words);
    node.attributes.read("is_case_sensitive", normalizer.is_case_sensitive);
    node.attributes.read("locale", normalizer.locale);
    return normalizer;
}

StringSplitParameters read_string_split(const SourceNode& node) {
    StringSplitParameters split;
    node.attributes.read("delimiter", split.delimiter);
    node.attributes.read("maxsplit", split.most_splits);
    return split;
}

RegexParameters read_regex(const SourceNode& node) {
    RegexParameters regex;
    node.attributes.read("pattern", regex.pattern);
    return regex;
}

TokenizerParameters read_tokenizer(const SourceNode& node) {
    const Attributes& attributes = node.attributes;
    TokenizerParameters tokenizer{.shortest = attributes.integer("mincharnum"),
                                  .marks_ends = attributes.flag("mark"),
                                  .padding = std::string(attributes.text("pad_value"))};
    require(tokenizer.shortest > 0, "attribute 'mincharnum' must be positive, not {}", tokenizer.shortest);
    if (!attributes.has("separators")) {
        const std::string_view token = attributes.text("tokenexp");
        require(!token.empty(), "attribute 'tokenexp' is empty");
        tokenizer.token = token != "." ? token : "";
    } else if (const auto& separators = attributes.texts("separators"); separators != std::vector{std::string()}) {
        require(!separators.empty(), "attribute 'separators' is empty");
        tokenizer.separators = separators;
    }
    require(!tokenizer.token.empty() || !tokenizer.separators.empty() || tokenizer.shortest == 1,
            "attribute 'mincharnum' is {}, but every token is one character", tokenizer.shortest);
    return tokenizer;
}

MurmurHashParameters read_murmur_hash(const SourceNode& node) {
    MurmurHashParameters hash;
    node.attributes.read("seed", hash.seed);
    hash.is_unsigned = node.attributes.integer("positive", 1) == 1;
    return hash;
}

TfIdfParameters read_tf_idf(const SourceNode& node) {
    const Attributes& attributes = node.attributes;
    TfIdfParameters vectorizer{.starts = attributes.integers("ngram_counts"),
                               .columns = attributes.integers("ngram_indexes"),
                               .weighting = attributes.choice<NgramWeighting>("mode"),
                               .shortest = attributes.integer("min_gram_length"),
                               .longest = attributes.integer("max_gram_length"),
                               .most_skipped = attributes.integer("max_skip_count")};
    require(vectorizer.most_skipped >= 0, "attribute 'max_skip_count' cannot be {}", vectorizer.most_skipped);
    require(!vectorizer.columns.empty() && std::ranges::min(vectorizer.columns) >= 0,
            "attribute 'ngram_indexes' must list columns, none of them negative");
    require(vectorizer.shortest > 0 && vectorizer.shortest <= vectorizer.longest,
            "n-grams cannot have lengths from {} to {}", vectorizer.shortest, vectorizer.longest);
    if (node.input(0)->facts.type == ElementType::kString) {
        vectorizer.string_pool = attributes.texts("pool_strings");
    } else {
        vectorizer.integer_pool = attributes.integers("pool_int64s");
    }
    if (vectorizer.weighting != NgramWeighting::kCount && attributes.has("weights")) {
        vectorizer.weights = attributes.reals("weights");
        require(vectorizer.weights.size() == vectorizer.columns.size(), "there are {} weights for {} n-grams",
                vectorizer.weights.size(), vectorizer.columns.size());
    }
    return vectorizer;
}

}  // namespace

std::vector<Lowering> text_lowerings() {
    return {
        {"StringNormalizer", with_parameters<read_string_normalizer>},
        {"StringSplit", with_parameters<read_string_split>},
        {"RegexFullMatch", with_parameters<read_regex>},
        {"TfIdfVectorizer", with_parameters<read_tf_idf>},
        {"Tokenizer", with_parameters<read_tokenizer>, kContribDomain},
        {"MurmurHash3", with_parameters<read_murmur_hash>, kContribDomain},
    };
}

}  // namespace sardonyx
