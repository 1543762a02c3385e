#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/math/epilogue.h"
#include "graph/ops/type_rules.h"
#include "graph/work.h"

namespace sardonyx {
namespace {

/// NumPy's rule: a vector is a row on the left and a column on the right, and leading axes broadcast.
Dims product_shape(const Dims& left, const Dims& right) {
    require(!left.empty() && !right.empty(), "a scalar cannot be multiplied as a matrix");
    const Dim& depth = right[right.size() == 1 ? 0 : right.size() - 2];
    if (differ(left.back(), depth)) {
        fail(ErrorCode::kInvalidArgument, "shapes {} and {} cannot be multiplied", to_string(left), to_string(right));
    }
    const auto batch = [](const Dims& shape) {
        return shape.slice(0, shape.size() - std::min<size_t>(shape.size(), 2));
    };
    Dims shape = broadcast_dims(batch(left), batch(right));
    if (left.size() > 1) {
        shape.push_back(left[left.size() - 2]);
    }
    if (right.size() > 1) {
        shape.push_back(right.back());
    }
    return shape;
}

/// With the internal attribute `transpose_right`, the right input is a matrix that is stored transposed. It saves
/// making a copy of every weight of a Gemm.
void infer_matmul(Inference& call) {
    Dims right = call.shape(1);
    if (call.attributes().flag("transpose_right")) {
        require(right.size() == 2, "the right input must be a matrix");
        std::swap(right[0], right[1]);
    }
    const Dims shape = product_shape(call.shape(0), right);
    call.set_shape(call.has(kResidualInput) ? broadcast_dims(shape, call.shape(kResidualInput)) : shape);
}

/// The inputs are rows, a matrix for each group, the groups that each row picks, and a bias for each group.
void infer_grouped_matmul(Inference& call) {
    const Dims& rows = call.shape(0);
    const Dims& weights = call.shape(1);
    const Dims& picks = call.shape(2);
    require(rows.size() == 2 && weights.size() == 3 && picks.size() == 2,
            "the input, the weights and the group indices must have 2, 3 and 2 axes");
    const bool transposed = call.attributes().flag("transB");
    const Dim columns = weights[transposed ? 1 : 2];
    require(!differ(rows[1], weights[transposed ? 2 : 1]), "the rows do not have the length that the weights need");
    require(!differ(rows[0], picks[0]), "there must be one list of group indices for each row");
    require(!call.has(3) || may_be_equal(call.shape(3), {weights[0], columns}),
            "the bias must have a row of results for each group");
    call.set_shape({more_precise(rows[0], picks[0]), picks[1], columns});
}

double grouped_matmul_operations(const Inference& call) {
    return 2 * static_cast<double>(product(call.outputs().front().shape.value()).value()) *
           static_cast<double>(call.shape(0)[1].value());
}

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
        {.name = "MatMul",
         .inputs = {kData, kData},
         .data_types = is_number,
         .infer = infer_matmul,
         .operations = matmul_operations},
        {.name = "FusedMatMul",
         .inputs = {kData, kData, kOptionalData, kOptionalData},
         .data_types = is_float,
         .infer = infer_matmul,
         .operations = matmul_operations,
         .internal = true},
        {.name = "HalfWeightMatMul",
         .inputs = {kData, kAnyTensor, kOptionalData, kOptionalData},
         .data_types = is_float,
         .infer = infer_matmul,
         .operations = matmul_operations,
         .internal = true},
        {.name = "GroupedMatMul",
         .inputs = {kData, kData, kIndices, kOptionalData},
         .data_types = is_float,
         .infer = infer_grouped_matmul,
         .operations = grouped_matmul_operations},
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
