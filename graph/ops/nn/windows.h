#pragma once

#include <span>

#include "graph/attributes.h"
#include "kernels/common/window_axis.h"

namespace sardonyx {

/// The window of a Conv or a pooling over an input of the given shape, with `auto_pad` and `ceil_mode` worked out.
Window resolve_window(const Attributes& attributes, const Shape& input, std::span<const int64_t> kernel);

/// The window of a ConvTranspose or a MaxUnpool. It is that of the operator which they undo, so its `input_size` is the
/// size of their output, and its `output_size` that of their input. Its padding may be negative.
Window resolve_transposed_window(const Attributes& attributes, const Shape& input, std::span<const int64_t> kernel);

}  // namespace sardonyx
