// What a decoder needs around its attention. Each is one node, so that a step is cheap to plan and a fusion can see
// what it means. Their normalisers make all positions and lengths int64.

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/nn/position_mask.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

bool fits_in_float32(ElementType type) {
    return is_float(type) && bit_width(type) <= 32;
}

bool may_be_one_or(const Dim& size, const Dim& other) {
    return !differ(size, 1) || !differ(size, other);
}

void require_input_shape(const Inference& call, size_t input, std::string_view name, const Dims& shape) {
    if (call.has(input) && !may_be_equal(call.shape(input), shape)) {
        fail(ErrorCode::kInvalidArgument, "{} must have the shape {}, not {}", name, to_string(shape),
             to_string(call.shape(input)));
    }
}

void require_one_for_each_entry(const Inference& call, size_t input, const Dim& batch) {
    require(!call.has(input) || (call.rank(input) == 1 && may_be_one_or(call.shape(input)[0], batch)),
            "input {} must have one element, or one for each entry of the batch", input);
}

/// PositionMask(sizes, first positions, key bounds) is a bias for scores, given the sizes [batch, queries, keys].
///
/// Minus infinity hides the keys outside a query's `KeyWindow`, whose position counts on from the first one. Keys
/// outside the bounds get `padding_bias`. The bounds are the end for each entry of the batch, followed by the starts if
/// there are just twice as many.
void infer_position_mask(Inference& call) {
    const Dims sizes = call.input(0).symbolic_elements().value_or(Dims(3));
    require(sizes.size() == 3, "queries and keys must have four axes");
    const Dim& batch = sizes[0];
    require_one_for_each_entry(call, 1, batch);
    if (call.has(2)) {
        const Dim bounds = product(call.shape(2));
        require(!differ(bounds, batch) || !differ(bounds, batch * 2) || !differ(bounds, batch * 3 + 2),
                "{} lengths do not fit a batch of {}", bounds.value(), batch.value());
    }
    const Dim positioned_entries = call.has(1) ? call.shape(1)[0] : 1;
    const Dim rows = key_window_of(call.attributes()).is_bounded() ? sizes[1] : 1;
    call.set_shape({call.has(2) ? batch : positioned_entries, 1, rows, sizes[2]});
}

/// SkipHiddenValues(product, weights, values, hidden) is the product of an attention's weights and values, where a key
/// that is hidden adds nothing even if its weight or its value is not finite. It is given the plain product, of which
/// only the NaNs can differ.
void infer_skip_hidden_values(Inference& call) {
    call.set_shape(call.shape(0));
}

/// AppendToCache(past, fresh, lengths, total) works on [batch, heads, tokens, size]. Each entry of the batch has its
/// length once the fresh tokens are in, or begins with them if they are more. None is longer than `total`. The result
/// has room for that many and is no shorter than the past, so that a buffer which is large enough keeps its shape.
void infer_append_to_cache(Inference& call) {
    require(call.rank(1) == 4, "the new keys and values must have four axes");
    Dims shape = call.shape(1);
    require_input_shape(call, 0, "the past", {shape[0], shape[1], Dim(), shape[3]});
    require_one_for_each_entry(call, 2, shape[0]);
    const Dims listed = call.input(3).symbolic_elements().value_or(Dims(1));
    require(listed.size() == 1, "the total length must be one number");
    const Dim& total = listed[0];
    require(!total.is_constant() || !shape[2].is_constant() || total.value() >= shape[2].value(),
            "a total length of {} has no room for {} new tokens", total.value(), shape[2].value());
    const Dim past = call.has(0) ? call.shape(0)[2] : 0;
    shape[2] = total.is_constant() && past.is_constant() ? std::max(total.value(), past.value()) : Dim();
    call.set_shape(shape);
}

/// RotatePairs(heads, cosines, sines, positions) turns pairs of elements of each head. Axis 1 or 2 is the `token_axis`.
/// Positions pick rows of the tables: [batch, tokens] lists them all, and [batch] the first of each entry. Without them
/// the tables are [batch, tokens, pairs]. A batch of one broadcasts. If there is a `width`, the pairs must fill just
/// that many elements, where zero means a whole head.
void infer_rotate_pairs(Inference& call) {
    require(call.rank(0) == 4, "the input must have four axes");
    const Dims& shape = call.shape(0);
    const Dim& tokens = shape[call.attributes().integer("token_axis")];
    const Dims& table = call.shape(1);
    require(table.size() == (call.has(3) ? 2 : 3), "the cosines cannot have {} axes", table.size());
    require_input_shape(call, 2, "the sines", table);
    if (call.has(3) && call.rank(3) != 2) {
        require(call.rank(3) < 2 && may_be_one_or(product(call.shape(3)), shape[0]),
                "the positions do not fit the batch");
    } else {
        const Dims& rows = call.has(3) ? call.shape(3) : table;
        require(may_be_one_or(rows[0], shape[0]) && !differ(rows[1], tokens),
                "there must be a position for each token");
    }
    const Dim rotated = table.back() * 2;
    require(!table.back().is_constant() || !shape[3].is_constant() || table.back().value() <= shape[3].value() / 2,
            "a head of size {} has no {} pairs", shape[3].value(), table.back().value());
    if (call.attributes().has("width")) {
        const int64_t listed = call.attributes().integer("width");
        const Dim width = listed != 0 ? listed : shape[3];
        require(!differ(rotated, width), "{} angles cannot rotate {} elements", table.back().value(), width.value());
    }
    call.set_shape(shape);
}

/// RotateHalves(data, cosines, sines) is `data * cosines + concat(-second half, first half) * sines` along the last
/// axis, whose size is the same in all three.
void infer_rotate_halves(Inference& call) {
    call.set_shape(broadcast_dims(broadcast_dims(call.shape(0), call.shape(1)), call.shape(2)));
}

/// As in the standard, except that the heads of all but the state and the rates have an axis: [batch, tokens, heads,
/// size]. The update rule follows from which inputs are given.
void infer_linear_attention(Inference& call) {
    require(call.rank(0) == 4 && call.rank(1) == 4 && call.rank(2) == 4,
            "queries, keys and values must have three axes");
    const Dims& queries = call.shape(0);
    const Dim key_heads = call.shape(1)[2];
    const Dim shared_heads = call.shape(2)[2];
    const Dim value_size = call.shape(2)[3];
    const Dims state{queries[0], shared_heads, queries[3], value_size};
    require_input_shape(call, 1, "the keys", {queries[0], queries[1], key_heads, queries[3]});
    require_input_shape(call, 2, "the values", {queries[0], queries[1], shared_heads, value_size});
    require_input_shape(call, 3, "the state", state);
    require_input_shape(call, 4, "the decay", {queries[0], queries[1], shared_heads, Dim()});
    require_input_shape(call, 5, "beta", {queries[0], queries[1], Dim()});
    require(!call.has(4) || may_be_one_or(call.shape(4)[3], queries[3]),
            "the decay must be for each head or each element of a key");
    require(!call.has(5) || may_be_one_or(call.shape(5)[2], shared_heads), "beta must be for all heads or for each");
    call.set_shape({queries[0], queries[1], queries[2] * shared_heads / key_heads, value_size});
    call.set_shape(state, 1);
    call.set_shape({queries[0], queries[1], shared_heads, queries[3], value_size}, 2);
}

}  // namespace

std::vector<Operator> decoding_operators() {
    return {
        {.name = "PositionMask",
         .inputs = {kSizes, optional(kIndices), optional(kIndices)},
         .result_type = always<ElementType::kFloat32>,
         .infer = infer_position_mask,
         .internal = true},
        {.name = "SkipHiddenValues",
         .inputs = {kData, kData, kData, kCondition},
         .data_types = is_float,
         .infer = infer_skip_hidden_values,
         .internal = true},
        {.name = "AppendToCache",
         .inputs = {kOptionalData, kData, kIndices, kSizes},
         .data_types = is_movable,
         .infer = infer_append_to_cache,
         .internal = true},
        {.name = "RotatePairs",
         .inputs = {kData, kData, kData, optional(kIndices)},
         .data_types = fits_in_float32,
         .infer = infer_rotate_pairs,
         .internal = true},
        {.name = "RotateHalves",
         .inputs = {kData, kData, kData},
         .data_types = is_float,
         .infer = infer_rotate_halves,
         .keeps_axes = true,
         .internal = true},
        {.name = "LinearAttention",
         .inputs = {kData, kData, kData, kOptionalData, kOptionalData, kOptionalData},
         .data_types = fits_in_float32,
         .infer = infer_linear_attention,
         .max_outputs = 3},
    };
}

}  // namespace sardonyx
