// Attention, with its masks, caches and rotary embedding.

#include "core/rounding.h"
#include "graph/ops/nn/position_mask.h"
#include "kernels/cuda/attention.h"
#include "kernels/cuda/device/token_positions.h"
#include "kernels/cuda/elementwise.h"
#include "providers/cuda/bindings.h"

namespace sardonyx::cuda {
namespace {

Kernel bind_attention(const BindingRequest& request) {
    const DeviceTraits device = request.device.settings().traits;
    return kernel_of({kAnyStrides}, kContiguousRows, [device](const Signature& signature) {
        const Attributes& attributes = signature.node.attributes;
        const std::span<const Geometry> inputs = signature.inputs;
        return attend({inputs[0], inputs[1], inputs[2], optional_input(signature, 3), signature.output,
                       attributes.real("scale"), attributes.flag("zero_nan"), attributes.flag("skips_hidden")},
                      device);
    });
}

Kernel bind_hidden_values(const BindingRequest& /*request*/) {
    const auto plan = [](const Signature& signature) { return skip_hidden_values(signature.inputs, signature.output); };
    return kernel_of({kRowMajor, kAnyStrides}, kRowMajor, plan, {0});
}

bool is_float32(ElementType type) {
    return type == ElementType::kFloat32;
}

Job plan_position_mask(const Signature& signature) {
    const Attributes& attributes = signature.node.attributes;
    const Geometry& mask = signature.output;
    const auto count = [&](size_t input) { return signature.has(input) ? signature.inputs[input].element_count() : 0; };
    return job_of(PositionMask{.tasks = mask.element_count(),
                               .entries = mask.shape[0],
                               .queries = mask.shape[2],
                               .keys = mask.shape[3],
                               .window = key_window_of(attributes),
                               .padding_bias = attributes.real("padding_bias"),
                               .first_position_count = count(1),
                               .bound_count = count(2)});
}

Kernel bind_position_mask(const BindingRequest& /*request*/) {
    return kernel_of({kRowMajor}, kRowMajor, plan_position_mask);
}

std::array<int64_t, 3> outer_strides(const Geometry& tensor, const Shape& axes) {
    return {tensor.strides[axes[0]], tensor.strides[axes[1]], tensor.strides[axes[2]]};
}

Job plan_cache(const Signature& signature) {
    const Shape& present = signature.output.shape;
    const Geometry& fresh = signature.inputs[1];
    const auto size = static_cast<int>(element_size(fresh.type));
    const int64_t chunks = ceil_divide(present[3], kChunkBytes / size);
    return job_of(CacheAppend{.tasks = element_count(present.slice(0, 3)) * chunks,
                              .element_size = size,
                              .heads = present[1],
                              .capacity = present[2],
                              .size = present[3],
                              .chunks_per_row = chunks,
                              .past_capacity = signature.has(0) ? signature.inputs[0].shape[2] : 0,
                              .fresh_tokens = fresh.shape[2],
                              .fresh_strides = outer_strides(fresh, {0, 1, 2}),
                              .longest = signature.call().planned_integers(3).front(),
                              .length_step = signature.inputs[2].element_count() > 1 ? 1 : 0});
}

Kernel bind_cache(const BindingRequest& /*request*/) {
    return kernel_of({kRowMajor, kContiguousRows, kRowMajor}, kRowMajor, plan_cache);
}

Job plan_rotation(const Signature& signature) {
    const Attributes& attributes = signature.node.attributes;
    const Shape axes = attributes.integer("token_axis") == 1 ? Shape{0, 1, 2} : Shape{0, 2, 1};
    const Shape& shape = signature.output.shape;
    const int64_t tokens = shape[axes[1]];
    const Shape& table = signature.inputs[1].shape;
    const Shape& listed = signature.inputs[signature.has(3) ? 3 : 1].shape;
    const int64_t token_stride = listed.size() >= 2 ? 1 : 0;
    const bool lists_entries = !listed.empty() && listed[0] > 1;
    return job_of(PairRotation{.tasks = element_count(shape.slice(0, 3)) * (shape[3] - table.back()),
                               .type = signature.output.type,
                               .tokens = tokens,
                               .heads = shape[axes[2]],
                               .size = shape[3],
                               .pairs = table.back(),
                               .interleaved = attributes.flag("interleaved"),
                               .input_strides = outer_strides(signature.inputs[0], axes),
                               .output_strides = outer_strides(signature.output, axes),
                               .table_rows = table[0],
                               .entry_stride = lists_entries ? greatest(token_stride * tokens, 1) : 0,
                               .token_stride = token_stride});
}

Kernel bind_rotation(const BindingRequest& /*request*/) {
    return kernel_of({kContiguousRows, kRowMajor}, kContiguousRows, plan_rotation);
}

}  // namespace

std::vector<Binding> decoding_bindings() {
    return {
        {"ScaledDotProductAttention", bind_attention, is_device_float},
        {"SkipHiddenValues", bind_hidden_values, is_float32},
        {"PositionMask", bind_position_mask, is_device_float},
        {"AppendToCache", bind_cache, is_computable},
        {"RotatePairs", bind_rotation, is_device_float},
    };
}

}  // namespace sardonyx::cuda
