#pragma once

#include <cstdint>
#include <span>

#include "graph/dim.h"
#include "graph/parameters.h"
#include "kernels/common/window_axis.h"

namespace sardonyx {

enum class AutoPad : std::uint8_t { kExplicit, kValid, kSameUpper, kSameLower };

constexpr auto names_of(AutoPad /*mode*/) {
    return names({"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
}

/// How the window of a convolution or a pooling moves. An empty list has the default for every axis. Whether the others
/// fit the input is found out with the shapes.
struct WindowParameters {
    Integers kernel_shape;
    Integers strides;
    Integers dilations;
    Integers pads;  ///< Those before each axis, and then those after.
    AutoPad auto_pad = AutoPad::kExplicit;
    bool ceil_mode = false;

    // Only for a transposed window.
    Integers output_padding;
    Integers output_shape;
};

inline auto fields_of(const WindowParameters& window) {
    return fields({{"kernel_shape", window.kernel_shape},
                   {"strides", window.strides},
                   {"dilations", window.dilations},
                   {"pads", window.pads},
                   {"auto_pad", window.auto_pad},
                   {"ceil_mode", window.ceil_mode},
                   {"output_padding", window.output_padding},
                   {"output_shape", window.output_shape}});
}

struct PoolParameters {
    WindowParameters window;
    bool counts_padding = false;  ///< In an average.
    bool column_major = false;    ///< How the indices of maxima are counted.
};

inline auto fields_of(const PoolParameters& pool) {
    return fields(
        {{"window", pool.window}, {"counts_padding", pool.counts_padding}, {"column_major", pool.column_major}});
}

struct DeformedWindowsParameters {
    WindowParameters window;
    int64_t offset_groups = 1;
};

inline auto fields_of(const DeformedWindowsParameters& deformed) {
    return fields({{"window", deformed.window}, {"offset_groups", deformed.offset_groups}});
}

/// The window of a Conv or a pooling over an input of the given shape, with `auto_pad` and `ceil_mode` worked out.
Window resolve_window(const WindowParameters& parameters, const Shape& input, std::span<const int64_t> kernel);

inline Window resolve_window(const PoolParameters& pool, const Shape& input) {
    return resolve_window(pool.window, input, pool.window.kernel_shape);
}

/// The window of a ConvTranspose or a MaxUnpool. It is that of the operator which they undo, so its `input_size` is the
/// size of their output, and its `output_size` that of their input. Its padding may be negative.
Window resolve_transposed_window(const WindowParameters& parameters, const Shape& input,
                                 std::span<const int64_t> kernel);

/// The shape of the result, for a shape function.
Dims windowed_shape(const WindowParameters& window, const Dims& input, const Dim& channels, const Dims& kernel,
                    bool transposed = false);

}  // namespace sardonyx
