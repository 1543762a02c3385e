#pragma once

#include <algorithm>

#include "core/rounding.h"
#include "core/tensor/shape.h"

namespace sardonyx {

/// How the window of a convolution or a pooling moves along one spatial axis.
struct WindowAxis {
    /// Taps from `first` up to but not including `last`.
    struct Taps {
        int64_t first;
        int64_t last;

        [[nodiscard]] int64_t count() const { return last - first; }
        bool operator==(const Taps&) const = default;
    };

    int64_t input_size = 1;
    int64_t output_size = 1;
    int64_t taps = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t pad_begin = 0;
    int64_t pad_end = 0;

    /// The distance that the window covers.
    [[nodiscard]] int64_t extent() const { return (taps - 1) * dilation + 1; }

    /// The input position under a tap. In the padding it is negative, or beyond the input.
    [[nodiscard]] int64_t position(int64_t output, int64_t tap) const {
        return output * stride - pad_begin + tap * dilation;
    }

    /// The taps of one output whose positions are at least `low` and below `high`.
    [[nodiscard]] Taps taps_within(int64_t output, int64_t low, int64_t high) const {
        const int64_t start = position(output, 0);
        const int64_t first = start >= low ? 0 : ceil_divide(low - start, dilation);
        const int64_t last =
            start + extent() <= high ? taps : ceil_divide(std::max<int64_t>(high - start, 0), dilation);
        return {first, std::max(first, last)};
    }

    [[nodiscard]] Taps taps_inside_input(int64_t output) const { return taps_within(output, 0, input_size); }
};

using Window = AxisVector<WindowAxis>;

}  // namespace sardonyx
