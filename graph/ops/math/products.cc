#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/products/matmul.h"
#include "graph/ops/type_rules.h"
#include "graph/work.h"

namespace sardonyx {
namespace {

Dims attention_shape(const Inference& call, const Dims& transposed_keys, const Dims& values) {
    const Dims scores = product_shape(call.shape(0), transposed_keys);
    return product_shape(call.has(3) ? broadcast_dims(scores, call.shape(3)) : scores, values);
}

/// Softmax(scale * query x keys + mask) x values, where the keys arrive transposed and everything broadcasts as it
/// would in those operators. With `zero_nan`, a probability that is NaN, as in a fully masked row, counts as zero.
void infer_attention(Inference& call) {
    require(call.rank(0) >= 2 && call.rank(1) >= 2 && call.rank(2) >= 2, "attention takes matrices, not vectors");
    call.set_shape(attention_shape(call, call.shape(1), call.shape(2)));
}

Dims grouped_attention_shape(const Inference& call, Dims keys, Dims values) {
    std::swap(keys[2], keys[3]);
    keys[1] = values[1] = keys[1] * call.attributes().integer("group");
    return attention_shape(call, keys, values);
}

/// The same where the keys and values are [batch, heads, tokens, size], and each head serves `group` of the queries'.
void infer_grouped_attention(Inference& call) {
    call.set_shape(grouped_attention_shape(call, call.shape(1), call.shape(2)));
}

Dims grown(const Dims& past, const Dims& fresh) {
    Dims present = past;
    for (size_t axis = 0; axis < present.size(); ++axis) {
        if (axis != 2 && differ(past[axis], fresh[axis])) {
            fail(ErrorCode::kInvalidArgument, "a past of shape {} cannot be joined to new tokens of shape {}",
                 to_string(past), to_string(fresh));
        }
        present[axis] = axis == 2 ? past[axis] + fresh[axis] : more_precise(past[axis], fresh[axis]);
    }
    return present;
}

/// The same again, where the keys and values are the past ones, and the fresh ones follow the mask. The two are joined
/// along the tokens, and those are its second and third outputs.
void infer_cached_attention(Inference& call) {
    const Dims keys = grown(call.shape(1), call.shape(4));
    const Dims values = grown(call.shape(2), call.shape(5));
    call.set_shape(grouped_attention_shape(call, keys, values));
    call.set_shape(keys, 1);
    call.set_shape(values, 2);
}

double grouped_attention_operations(const Inference& call) {
    const Dims& output = call.outputs().front().shape.value();
    const Dim scores =
        product(output.slice(0, output.size() - 1)) * (call.shape(1)[2] + (call.has(4) ? call.shape(4)[2] : 0));
    return 2 * static_cast<double>(scores.value()) * static_cast<double>((call.shape(1)[3] + output.back()).value());
}

}  // namespace

std::vector<Operator> product_operators() {
    return {
        {.name = "ScaledDotProductAttention",
         .inputs = {kData, kData, kData, kOptionalData},
         .data_types = is_float,
         .infer = infer_attention,
         .operations = attention_operations,
         .internal = true},
        {.name = "GroupedAttention",
         .inputs = {kData, kData, kData, kOptionalData},
         .data_types = is_float,
         .infer = infer_grouped_attention,
         .operations = grouped_attention_operations,
         .internal = true},
        {.name = "CachedAttention",
         .inputs = {kData, kData, kData, kOptionalData, kData, kData},
         .data_types = is_float,
         .infer = infer_cached_attention,
         .operations = grouped_attention_operations,
         .max_outputs = 3,
         .internal = true},
    };
}

}  // namespace sardonyx
