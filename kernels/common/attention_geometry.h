#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "core/tensor/geometry.h"
#include "kernels/common/attention_shape.h"

// From the geometries of an Attention's operands to the shape that its kernels take.

namespace sardonyx {
namespace attention_axes {

// Axes are counted from the last, which is 1. A missing one has one element.

inline constexpr size_t kFirstEntryAxis = 4;

inline int64_t size_from_end(const Geometry& tensor, size_t position) {
    return position <= tensor.rank() ? tensor.shape[tensor.rank() - position] : 1;
}

inline HeadStrides strides_of(const Geometry& tensor) {
    const auto stride = [&](size_t position) {
        return size_from_end(tensor, position) != 1 ? tensor.strides[tensor.rank() - position] : 0;
    };
    HeadStrides strides{tensor.type, stride(3), stride(2), stride(1)};
    for (size_t position = kFirstEntryAxis; position <= tensor.rank(); ++position) {
        strides.entries[position - kFirstEntryAxis] = stride(position);
    }
    return strides;
}

/// A token of one element counts as contiguous.
inline HeadStrides token_strides_of(const Geometry& tensor) {
    HeadStrides strides = strides_of(tensor);
    strides.column = tensor.shape.back() > 1 ? strides.column : 1;
    return strides;
}

}  // namespace attention_axes

/// `inputs` are those of the operator. With a past, `outputs` must include the joined keys and values.
inline AttentionShape attention_shape(const AttentionParameters& parameters, std::span<const Geometry> inputs,
                                      std::span<const Geometry> outputs) {
    using attention_axes::kFirstEntryAxis, attention_axes::size_from_end;
    using attention_axes::strides_of, attention_axes::token_strides_of;
    using enum attention_input::Index;
    static const Geometry kOmitted;
    const auto input = [&](size_t index) -> const Geometry& {
        return index < inputs.size() ? inputs[index] : kOmitted;
    };
    const auto is_given = [&](size_t index) { return input(index).type != ElementType::kUndefined; };
    const auto count = [&](size_t index) { return is_given(index) ? input(index).element_count() : 0; };

    const Geometry& output = outputs.front();
    const Geometry& keys = is_given(kPastKeys) ? outputs[kKeys] : inputs[kKeys];
    const Geometry& values = is_given(kPastKeys) ? outputs[kValues] : inputs[kValues];
    const int64_t heads = size_from_end(output, 3);
    const int64_t shared_heads = std::max(size_from_end(keys, 3), size_from_end(values, 3));
    const int64_t key_size = inputs[kQueries].shape.back();
    const Geometry& mask = input(is_given(kMask) ? kMask : kBias);
    const bool is_short = parameters.mask_length == MaskLength::kMayBeShort && mask.rank() > 0;
    int64_t entries = 1;
    EntryAxes entry_sizes{};
    for (size_t axis = 0; axis < entry_sizes.size(); ++axis) {
        entry_sizes[axis] = size_from_end(output, kFirstEntryAxis + axis);
        entries *= entry_sizes[axis];
    }
    return {.entries = entries,
            .entry_sizes = entry_sizes,
            .shared_heads = shared_heads,
            .group = shared_heads > 0 ? heads / shared_heads : 0,
            .query_count = size_from_end(output, 2),
            .key_count = is_short ? mask.shape.back() : size_from_end(values, 2),
            .key_size = key_size,
            .value_size = output.shape.back(),
            .queries = token_strides_of(inputs[kQueries]),
            .keys = token_strides_of(keys),
            .values = token_strides_of(values),
            .mask = strides_of(input(kMask)),
            .biases = {strides_of(input(kBias)), strides_of(input(kSecondBias))},
            .output = token_strides_of(output),
            .parameters = parameters,
            .scale = parameters.scale.value_or(static_cast<float>(1 / std::sqrt(static_cast<double>(key_size)))),
            .past_length = is_given(kPastKeys) ? size_from_end(inputs[kPastKeys], 2) : 0,
            .first_position_count = count(kFirstPositions),
            .bound_count = count(kKeyBounds),
            .window_repeats_along_queries = parameters.window_follows_mask && size_from_end(mask, 2) == 1,
            .window_repeats_along_keys = parameters.window_follows_mask && size_from_end(mask, 1) == 1};
}

}  // namespace sardonyx
