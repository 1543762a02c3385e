// Attention: plain, with shared heads, and with a cache that it grows.

#include <algorithm>

#include "kernels/cpu/attention/cached_attention.h"
#include "kernels/cpu/attention/visible_attention.h"
#include "kernels/cpu/movement/assembly.h"
#include "providers/cpu/bindings.h"

namespace sardonyx::cpu {
namespace {

constexpr size_t kMaskInput = 3;

// Each is that of the keys, and the values follow.
constexpr size_t kPastInput = 1;
constexpr size_t kFreshInput = 4;
constexpr size_t kPresentOutput = 1;

std::optional<Geometry> mask_of(const Signature& signature) {
    return signature.has(kMaskInput) ? std::optional(signature.inputs[kMaskInput]) : std::nullopt;
}

/// Cuts an axis of heads, if there is one, into shared heads and their groups.
void split_heads(Geometry& stack, int64_t group) {
    if (stack.rank() >= 3) {
        const size_t axis = stack.rank() - 3;
        const int64_t members = stack.shape[axis] == 1 ? 1 : group;
        stack.shape.insert(axis + 1, members);
        stack.strides.insert(axis + 1, stack.strides[axis]);
        stack.shape[axis] /= members;
        stack.strides[axis] *= members;
    }
}

AttentionShape attention_shape(const Signature& signature, const Geometry& keys, const Geometry& values) {
    const Attributes& attributes = signature.node.attributes;
    AttentionShape shape{.queries = signature.inputs[0],
                         .keys = keys,
                         .values = values,
                         .mask = mask_of(signature),
                         .output = signature.output,
                         .scale = attributes.real("scale"),
                         .zero_nan = attributes.flag("zero_nan"),
                         .skips_hidden = attributes.flag("skips_hidden")};
    if (const int64_t group = attributes.integer("group", 0); group > 0) {
        std::swap(shape.keys.shape[2], shape.keys.shape[3]);
        std::swap(shape.keys.strides[2], shape.keys.strides[3]);
        split_heads(shape.keys, 1);
        split_heads(shape.values, 1);
        split_heads(shape.queries, group);
        split_heads(shape.output, group);
        if (shape.mask) {
            split_heads(*shape.mask, group);
        }
    }
    return shape;
}

Routine prepare_attention(const Signature& signature) {
    const Attention attention(attention_shape(signature, signature.inputs[1], signature.inputs[2]), signature.threads);
    auto execute = [attention](const Operands& operands) {
        attention.run({operands.input<float>(0), operands.input<float>(1), operands.input<float>(2),
                       operands.input<float>(kMaskInput), operands.result<float>()},
                      operands.scratch, operands.pool);
    };
    return {std::move(execute), attention.scratch_size()};
}

Kernel bind_attention(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kContiguousRows, kAnyStrides}, kContiguousRows, prepare_attention};
}

/// For a prompt, whose arithmetic outweighs the copy.
Routine joining_first(const Signature& signature) {
    const auto joining = [&](size_t part) {
        const std::array inputs{signature.inputs[kPastInput + part], signature.inputs[kFreshInput + part]};
        return Assembly::concatenation(inputs, signature.outputs[kPresentOutput + part], 2);
    };
    const Attention attention(
        attention_shape(signature, signature.outputs[kPresentOutput], signature.outputs[kPresentOutput + 1]),
        signature.threads);
    auto execute = [attention, joins = std::array{joining(0), joining(1)}](const Operands& operands) {
        for (size_t part = 0; part < joins.size(); ++part) {
            joins[part].run(std::array{operands.input(kPastInput + part), operands.input(kFreshInput + part)},
                            operands.result(kPresentOutput + part), operands.pool);
        }
        attention.run(
            {operands.input<float>(0), operands.result<float>(kPresentOutput),
             operands.result<float>(kPresentOutput + 1), operands.input<float>(kMaskInput), operands.result<float>()},
            operands.scratch, operands.pool);
    };
    return {std::move(execute), attention.scratch_size()};
}

Routine prepare_cached_attention(const Signature& signature) {
    const Attributes& attributes = signature.node.attributes;
    const CachedAttentionShape shape{.queries = signature.inputs[0],
                                     .fresh = {signature.inputs[kFreshInput], signature.inputs[kFreshInput + 1]},
                                     .past_length = signature.inputs[kPastInput].shape[2],
                                     .mask = mask_of(signature),
                                     .output = signature.output,
                                     .scale = attributes.real("scale"),
                                     .zero_nan = attributes.flag("zero_nan"),
                                     .skips_hidden = attributes.flag("skips_hidden")};
    const auto is_row_major = [](const Geometry& present) { return present.is_dense(); };
    if (!CachedAttention::suits(shape) ||
        !std::ranges::all_of(signature.outputs.subspan(kPresentOutput), is_row_major)) {
        return joining_first(signature);
    }
    const CachedAttention attention(shape, signature.threads);
    const auto execute = [attention](const Operands& operands) {
        const auto input = [&](size_t index) { return operands.input<float>(index); };
        attention.run({.queries = input(0),
                       .past = {input(kPastInput), input(kPastInput + 1)},
                       .fresh = {input(kFreshInput), input(kFreshInput + 1)},
                       .mask = input(kMaskInput),
                       .output = operands.result<float>(),
                       .present = {operands.result<float>(kPresentOutput), operands.result<float>(kPresentOutput + 1)}},
                      operands.scratch, operands.pool);
    };
    return {execute, attention.scratch_size()};
}

Kernel bind_cached_attention(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kContiguousRows, kRowMajor, kRowMajor, kAnyStrides, kContiguousRows},
            kContiguousRows,
            prepare_cached_attention};
}

Routine prepare_hidden_values(const Signature& signature) {
    const auto execute = [shape = weighted_values_shape(signature.inputs)](const Operands& operands) {
        skip_hidden_values(shape, operands.inputs, operands.output, operands.pool);
    };
    return {.execute = execute, .overwritable_inputs = {0}};
}

Kernel bind_hidden_values(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kRowMajor, kAnyStrides}, kRowMajor, prepare_hidden_values};
}

}  // namespace

std::vector<Binding> attention_bindings() {
    return {
        {"ScaledDotProductAttention", bind_attention, only_float32},
        {"GroupedAttention", bind_attention, only_float32},
        {"CachedAttention", bind_cached_attention, only_float32},
        {"SkipHiddenValues", bind_hidden_values, nearest_wide_float},
    };
}

}  // namespace sardonyx::cpu
