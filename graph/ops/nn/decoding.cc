// What a decoder needs around its attention. Each is one node, so that a step is cheap to plan and a fusion can see
// what it means. Their lowerings make all positions and lengths int64.

#include "graph/ops/nn/decoding.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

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

/// UpdateCache(past, fresh, lengths, total) works on [batch, heads, tokens, size]. Each entry of the batch has its
/// length once the fresh tokens are in, or begins with them if they are more. None is longer than `total`. The result
/// has room for that many and is no shorter than the past, so that a buffer which is large enough keeps its shape.
void infer_update_cache(Inference& call) {
    require(call.rank(1) == 4, "the new keys and values must have four axes");
    Dims shape = call.shape(1);
    require_input_shape(call, 0, "the past", {shape[0], shape[1], Dim(), shape[3]});
    require_one_for_each_entry(call, 2, shape[0]);
    const Dims listed = call.input(3).symbolic_elements().value_or(Dims(1));
    require(listed.size() == 1, "the total length must be one number");
    const Dim& total = listed[0];
    if (total < shape[2]) {
        fail(ErrorCode::kInvalidArgument, "a total length of {} has no room for {} new tokens", to_string(total),
             to_string(shape[2]));
    }
    shape[2] = call.has(0) ? maximum(total, call.shape(0)[2]) : total;
    call.set_shape(shape);
}

/// SlideCache(past, fresh, lengths) does the same for a `SlidingCacheShape`. It gives the present, the staged tokens,
/// and the position of each entry's first staged token.
void infer_slide_cache(Inference& call) {
    require(call.rank(0) == 4 && call.rank(1) == 4, "the past and the new keys and values must have four axes");
    const Dims& fresh = call.shape(1);
    const Dim& capacity = call.shape(0)[2];
    require_input_shape(call, 0, "the past", {fresh[0], fresh[1], Dim(), fresh[3]});
    require_one_for_each_entry(call, 2, fresh[0]);
    if (const int64_t window = call.parameters<SlideCacheParameters>().window; capacity < window) {
        fail(ErrorCode::kInvalidArgument, "a cache of {} tokens cannot hold a window of {}", to_string(capacity),
             window);
    }
    call.set_shape({fresh[0], fresh[1], capacity, fresh[3]});
    call.set_shape({fresh[0], fresh[1], capacity + fresh[2], fresh[3]}, 1);
    call.set_shape({fresh[0]}, 2);
}

std::vector<Facts> slide_cache_types(const Node& node) {
    const ElementType type = node.input(0)->facts.type;
    return {{type}, {type}, {ElementType::kInt64}};
}

/// RotatePairs(heads, cosines, sines, positions) turns pairs of elements of each head. Positions pick rows of the
/// tables: [batch, tokens] lists them all, and [batch] the first of each entry. Without them the tables are [batch,
/// tokens, pairs]. A batch of one broadcasts.
void infer_rotate_pairs(Inference& call) {
    require(call.rank(0) == 4, "the input must have four axes");
    const Dims& shape = call.shape(0);
    const auto& rope = call.parameters<RopeParameters>();
    const Dim& tokens = shape[rope.token_axis];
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
    if (rope.width) {
        const Dim width = *rope.width != 0 ? *rope.width : shape[3];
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
        {.name = "UpdateCache",
         .inputs = {kOptionalData, kData, kIndices, kSizes},
         .data_types = is_movable,
         .infer = infer_update_cache,
         .internal = true},
        {.name = "SlideCache",
         .inputs = {kData, kData, kIndices},
         .data_types = is_movable,
         .output_types = slide_cache_types,
         .infer = infer_slide_cache,
         .max_outputs = 3,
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
