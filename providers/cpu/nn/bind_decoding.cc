// Masks, caches, rotary embedding and linear attention.

#include <cmath>

#include "graph/ops/nn/position_mask.h"
#include "kernels/cpu/attention/kv_cache.h"
#include "kernels/cpu/attention/linear_attention.h"
#include "kernels/cpu/attention/position_mask.h"
#include "kernels/cpu/attention/rope.h"
#include "providers/cpu/bindings.h"

namespace sardonyx::cpu {
namespace {

size_t count_if_given(const Signature& signature, size_t input) {
    return signature.has(input) ? static_cast<size_t>(signature.inputs[input].element_count()) : 0;
}

Routine prepare_position_mask(const Signature& signature) {
    const Attributes& attributes = signature.node.attributes;
    const Shape& shape = signature.output.shape;
    const PositionMask settings{.entries = shape[0],
                                .queries = shape[2],
                                .keys = shape[3],
                                .window = key_window_of(attributes),
                                .padding_bias = attributes.real("padding_bias")};
    const auto entries = static_cast<size_t>(settings.entries);
    return {
        [=, positions = count_if_given(signature, 1), bounds = count_if_given(signature, 2)](const Operands& operands) {
            PositionMask mask = settings;
            mask.first_positions = {operands.input<int64_t>(1), positions};
            if (bounds > 0) {
                mask.key_ends = {operands.input<int64_t>(2), entries};
            }
            if (bounds == 2 * entries) {
                mask.key_starts = {operands.input<int64_t>(2) + entries, entries};
            }
            write_position_mask(mask, operands.result<float>(), operands.pool);
        }};
}

Kernel bind_position_mask(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kRowMajor}, kRowMajor, prepare_position_mask};
}

Routine prepare_cache(const Signature& signature) {
    const CacheShape shape{.fresh = signature.inputs[1],
                           .past_capacity = signature.has(0) ? signature.inputs[0].shape[2] : 0,
                           .capacity = signature.output.shape[2],
                           .longest = signature.call().planned_integers(3).front()};
    const auto execute = [shape, lengths = count_if_given(signature, 2)](const Operands& operands) {
        append_to_cache(shape, operands.input(0), operands.input(1), {operands.input<int64_t>(2), lengths},
                        operands.output, operands.pool);
    };
    return {.execute = execute, .extended_input = signature.has(0) ? std::optional<size_t>(0) : std::nullopt};
}

Kernel bind_cache(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kRowMajor, kContiguousRows, kRowMajor}, kRowMajor, prepare_cache};
}

Routine prepare_rotation(const Signature& signature) {
    const Attributes& attributes = signature.node.attributes;
    const Shape tokens_first = attributes.integer("token_axis") == 1 ? Shape{0, 1, 2, 3} : Shape{0, 2, 1, 3};
    const Geometry input = signature.inputs[0].transposed(tokens_first);
    const Shape& table = signature.inputs[1].shape;
    const Shape& rows = signature.has(3) ? signature.inputs[3].shape : table;
    const bool lists_every_token = rows.size() >= 2;
    const int64_t rows_per_entry = lists_every_token ? input.shape[1] : 1;
    const RopeShape shape{.input = input,
                          .output = signature.output.transposed(tokens_first),
                          .pairs = table.back(),
                          .table_rows = table[0],
                          .interleaved = attributes.flag("interleaved"),
                          .entry_stride = rows.empty() || rows[0] == 1 ? 0 : rows_per_entry,
                          .token_stride = lists_every_token ? 1 : 0,
                          .row_step = lists_every_token ? 0 : 1};
    return {[shape](const Operands& operands) {
        rotate_pairs(shape,
                     {operands.input<float>(0), operands.input<float>(1), operands.input<float>(2),
                      operands.input<int64_t>(3), operands.result<float>()},
                     operands.pool);
    }};
}

Kernel bind_rotation(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kContiguousRows, kRowMajor}, kContiguousRows, prepare_rotation};
}

Kernel bind_half_rotation(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kContiguousRows}, kContiguousRows, [](const Signature& signature) {
                return Routine{[rotation = Rope(signature.inputs, signature.output)](const Operands& operands) {
                    rotation.run(operands.inputs, operands.result<float>(), operands.pool);
                }};
            }};
}

Routine prepare_linear_attention(const Signature& signature) {
    const Shape& queries = signature.inputs[0].shape;
    const float scale = signature.node.attributes.real("scale", 0);
    const LinearAttentionShape shape{.batch = queries[0],
                                     .tokens = queries[1],
                                     .query_heads = queries[2],
                                     .key_heads = signature.inputs[1].shape[2],
                                     .shared_heads = signature.inputs[2].shape[2],
                                     .key_size = queries[3],
                                     .value_size = signature.inputs[2].shape[3],
                                     .decay_size = signature.has(4) ? signature.inputs[4].shape[3] : 1,
                                     .rate_heads = signature.has(5) ? signature.inputs[5].shape[2] : 1,
                                     .scale = scale != 0 ? scale : 1 / std::sqrt(static_cast<float>(queries[3]))};
    return {[shape](const Operands& operands) {
        const auto input = [&](size_t index) { return operands.input<float>(index); };
        attend_linearly(shape,
                        {input(0), input(1), input(2), input(3), input(4), input(5), operands.result<float>(0),
                         operands.result<float>(1), operands.result<float>(2)},
                        operands.pool);
    }};
}

Kernel bind_linear_attention(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kRowMajor}, kRowMajor, prepare_linear_attention};
}

}  // namespace

std::vector<Binding> decoding_bindings() {
    return {
        {"PositionMask", bind_position_mask},
        {"AppendToCache", bind_cache},
        {"RotatePairs", bind_rotation, nearest_wide_float},
        {"RotateHalves", bind_half_rotation},
        {"LinearAttention", bind_linear_attention, nearest_wide_float},
    };
}

}  // namespace sardonyx::cpu
