// Operators on strings.

#include "graph/ops/eager/text.h"

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

bool is_text(ElementType type) {
    return type == ElementType::kString;
}

bool is_token_type(ElementType type) {
    return is_text(type) || type == ElementType::kInt32 || type == ElementType::kInt64;
}

bool is_hashable(ElementType type) {
    return is_text(type) || (is_number(type) && bit_width(type) >= 32);
}

ElementType hash_type(const Node& node) {
    return node.parameters.as<MurmurHashParameters>().is_unsigned ? ElementType::kUInt32 : ElementType::kInt32;
}

std::vector<Facts> codes_and_pool(const Node& node) {
    std::vector<Facts> types(node.inputs().size(), {.type = ElementType::kInt64});
    types.push_back({.type = ElementType::kString, .shape = Dims{Dim()}});
    return types;
}

void infer_string_codes(Inference& call) {
    for (size_t index = 0; index < call.input_count(); ++index) {
        call.set_shape(call.shape(index), index);
    }
}

void infer_string_by_string(Inference& call) {
    call.set_shape(call.shape(0));
}

void infer_string_concat(Inference& call) {
    call.set_shape(broadcast_dims(call.shape(0), call.shape(1)));
}

void infer_string_normalizer(Inference& call) {
    call.set_shape(call.rank(0) == 2 ? Dims{Dim(1), Dim()} : Dims{Dim()});
}

std::vector<Facts> pieces_and_counts(const Node& /*node*/) {
    return {{.type = ElementType::kString}, {.type = ElementType::kInt64}};
}

void infer_string_pieces(Inference& call) {
    Dims shape = call.shape(0);
    shape.push_back(Dim());
    call.set_shape(shape);
    call.set_shape(call.shape(0), 1);
}

void infer_ngram_counts(Inference& call) {
    const Integers& columns = call.parameters<TfIdfParameters>().columns;
    const Dim width = checked_add<int64_t>(std::ranges::max(columns), 1);
    call.set_shape(call.rank(0) == 2 ? Dims{call.shape(0)[0], width} : Dims{width});
}

}  // namespace

std::vector<Operator> text_operators() {
    return {
        // A code is zero for the empty string, and otherwise counts from one through the elements of a pool. The pool
        // of NumberStrings is its inputs. That of RankStrings is its last output: their distinct strings in order.
        {.name = "NumberStrings",
         .inputs = {kData},
         .data_types = is_text,
         .result_type = always<ElementType::kInt64>,
         .infer = infer_string_codes,
         .max_outputs = kAnyNumber,
         .variadic = true,
         .eager = true,
         .internal = true},
        {.name = "RankStrings",
         .inputs = {kData},
         .data_types = is_text,
         .output_types = codes_and_pool,
         .infer = infer_string_codes,
         .max_outputs = kAnyNumber,
         .variadic = true,
         .eager = true,
         .internal = true},
        {.name = "LookUpStrings",
         .inputs = {kIndices, kData},
         .data_types = is_text,
         .infer = infer_string_by_string,
         .variadic = true,
         .eager = true,
         .internal = true},

        {.name = "StringConcat",
         .inputs = {kData, kData},
         .data_types = is_text,
         .infer = infer_string_concat,
         .eager = true},
        {.name = "StringNormalizer",
         .inputs = {kData},
         .data_types = is_text,
         .infer = infer_string_normalizer,
         .eager = true},
        {.name = "StringSplit",
         .inputs = {kData},
         .data_types = is_text,
         .output_types = pieces_and_counts,
         .infer = infer_string_pieces,
         .max_outputs = 2,
         .eager = true},
        {.name = "RegexFullMatch",
         .inputs = {kData},
         .data_types = is_text,
         .result_type = always<ElementType::kBool>,
         .infer = infer_string_by_string,
         .eager = true},
        {.name = "Tokenizer",
         .inputs = {kData},
         .data_types = is_text,
         .infer = infer_string_pieces,
         .eager = true,
         .internal = true},
        {.name = "MurmurHash3",
         .inputs = {kData},
         .data_types = is_hashable,
         .result_type = hash_type,
         .infer = infer_string_by_string,
         .eager = true,
         .internal = true},
        {.name = "TfIdfVectorizer",
         .inputs = {kData},
         .data_types = is_token_type,
         .result_type = always<ElementType::kFloat32>,
         .infer = infer_ngram_counts,
         .eager = true},
    };
}

}  // namespace sardonyx
