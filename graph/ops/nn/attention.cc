// Attention, as `kernels/common/attention.h` defines it. Its lowerings make all positions and bounds int64.

#include "graph/ops/nn/attention.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

using attention_input::Index;
using enum attention_input::Index;

Dims leading_axes(const Dims& shape, size_t trailing) {
    return shape.slice(0, shape.size() - std::min(shape.size(), trailing));
}

const Dim& token_count(const Dims& shape) {
    return shape[shape.size() - 2];
}

/// The shape of the keys or the values, after any past.
Dims joined_shape(const Inference& call, Index past_input, Index fresh_input) {
    const Dims& fresh = call.shape(fresh_input);
    if (!call.has(past_input)) {
        return fresh;
    }
    const Dims& past = call.shape(past_input);
    if (past.size() != 4 || fresh.size() != 4 || differ(past[0], fresh[0]) || differ(past[1], fresh[1]) ||
        differ(past[3], fresh[3])) {
        fail(ErrorCode::kInvalidArgument, "a past of shape {} cannot be joined to new tokens of shape {}",
             to_string(past), to_string(fresh));
    }
    return {more_precise(past[0], fresh[0]), more_precise(past[1], fresh[1]), past[2] + fresh[2],
            more_precise(past[3], fresh[3])};
}

/// Checks that the query heads form groups, and lets the shared heads broadcast to them.
void share_heads(const Dims& queries, Dims& keys, Dims& values) {
    require(queries.size() == 4 && keys.size() == 4 && values.size() == 4,
            "queries, keys and values must have four axes");
    if (differ(keys[1], values[1]) || (keys[1] == 0 ? differ(queries[1], 0) : differ(queries[1] % keys[1], 0))) {
        fail(ErrorCode::kInvalidArgument, "{} query heads cannot share {} heads of keys and {} of values",
             to_string(queries[1]), to_string(keys[1]), to_string(values[1]));
    }
    keys[1] = values[1] = 1;
}

Dims masked_shape(const Inference& call, Dims scores) {
    const auto& parameters = call.parameters<AttentionParameters>();
    for (const Index input : {kMask, kBias, kSecondBias}) {
        if (!call.has(input)) {
            continue;
        }
        Dims mask = call.shape(input);
        if (parameters.shares_heads && mask.size() > 4) {
            fail(ErrorCode::kInvalidArgument, "the mask {} has more than four axes", to_string(mask));
        }
        if (parameters.mask_length == MaskLength::kMayBeShort && !mask.empty()) {
            if (mask.back() > scores.back()) {
                fail(ErrorCode::kInvalidArgument, "the mask {} is longer than the {} keys", to_string(mask),
                     to_string(scores.back()));
            }
            mask.back() = 1;
        } else if (parameters.mask_length == MaskLength::kMayBeLong && !mask.empty()) {
            mask.back() = minimum(mask.back(), scores.back());
        }
        scores = broadcast_dims(scores, mask);
    }
    return scores;
}

void check_lists(const Inference& call, const Dims& result) {
    const Dim entries = product(leading_axes(result, 3));
    if (call.has(kFirstPositions)) {
        const Dim count = product(call.shape(kFirstPositions));
        require(!differ(count, 1) || !differ(count, entries),
                "there must be one first position, or one for each entry of the batch");
    }
    if (call.has(kKeyBounds)) {
        // The contrib operators may also list offsets of packed sequences, which say nothing more.
        const Dim count = product(call.shape(kKeyBounds));
        if (differ(count, entries) && differ(count, entries * 2) && differ(count, entries * 3 + 2)) {
            fail(ErrorCode::kInvalidArgument, "{} lengths do not fit a batch of {}", to_string(count),
                 to_string(entries));
        }
    }
    require(!call.has(kSinks) || (result.size() == 4 && !differ(product(call.shape(kSinks)), result[1])),
            "there must be one sink for each query head");
}

void infer_attention(Inference& call) {
    const Dims& queries = call.shape(kQueries);
    Dims keys = joined_shape(call, kPastKeys, kKeys);
    Dims values = joined_shape(call, kPastValues, kValues);
    require(queries.size() >= 2 && keys.size() >= 2 && values.size() >= 2, "attention takes matrices, not vectors");
    call.set_shape(keys, kKeys);
    call.set_shape(values, kValues);
    if (differ(queries.back(), keys.back())) {
        fail(ErrorCode::kInvalidArgument, "queries of shape {} and keys of shape {} cannot be multiplied",
             to_string(queries), to_string(keys));
    }
    if (call.parameters<AttentionParameters>().shares_heads) {
        share_heads(queries, keys, values);
    }
    Dims scores = broadcast_dims(leading_axes(queries, 2), leading_axes(keys, 2));
    scores.append(Dims{token_count(queries), token_count(keys)});
    scores = masked_shape(call, scores);
    if (differ(scores.back(), token_count(values))) {
        fail(ErrorCode::kInvalidArgument, "weights for {} keys and {} values cannot be multiplied",
             to_string(scores.back()), to_string(token_count(values)));
    }
    Dims result = broadcast_dims(leading_axes(scores, 2), leading_axes(values, 2));
    result.append(Dims{token_count(scores), values.back()});
    check_lists(call, result);
    call.set_shape(result);
}

std::vector<Facts> attention_types(const Node& node) {
    std::vector<Facts> types;
    for (const Index input : {kQueries, kKeys, kValues}) {
        const ElementType type = node.input(input)->facts.type;
        require(fits_in_float32(type) || (type == ElementType::kInt8 && input != kQueries),
                "Attention does not take elements of type {}", type_name(type));
        types.push_back({type});
    }
    return types;
}

/// As if nothing were masked.
double attention_operations(const Inference& call) {
    const Dims& result = call.outputs().front().shape.value();
    const Dim keys = token_count(joined_shape(call, kPastValues, kValues));
    return 2 * static_cast<double>(product(leading_axes(result, 1)).value()) * static_cast<double>(keys.value()) *
           static_cast<double>((call.shape(kQueries).back() + result.back()).value());
}

}  // namespace

std::vector<Operator> attention_operators() {
    return {
        {.name = kAttention,
         .inputs = {kData, kAnyTensor, kAnyTensor, optional(kCondition), kOptionalData, kOptionalData,
                    optional(kIndices), optional(kIndices), kOptionalData, optional(kAnyTensor), optional(kAnyTensor)},
         .data_types = fits_in_float32,
         .output_types = attention_types,
         .infer = infer_attention,
         .operations = attention_operations,
         .max_outputs = 3,
         .internal = true},
    };
}

}  // namespace sardonyx
