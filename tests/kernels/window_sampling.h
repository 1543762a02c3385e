#pragma once

#include "kernels/common/window_axis.h"
#include "tests/kernels/reference.h"
#include "tests/kernels/sampler.h"

// Random windows, and which elements lie under them.

namespace sardonyx::cpu {

inline WindowAxis with_output_size(WindowAxis axis) {
    axis.output_size = (axis.pad_begin + axis.input_size + axis.pad_end - axis.extent()) / axis.stride + 1;
    return axis;
}

inline Window sample_window(Sampler& sampler, int64_t rank) {
    const bool is_padded = sampler.between(0, 2) > 0;
    Window window;
    for (int64_t index = 0; index < rank; ++index) {
        WindowAxis axis{.taps = sampler.between(1, rank == 1 ? 5 : 3),
                        .stride = sampler.one_of({1, 1, 2, 3}),
                        .dilation = sampler.one_of({1, 1, 2})};
        axis.pad_begin = is_padded ? sampler.between(0, axis.taps - 1) : 0;
        axis.pad_end = is_padded ? sampler.between(0, axis.taps - 1) : 0;
        axis.input_size = axis.extent() + sampler.between(0, 24 / (rank * rank));
        window.push_back(with_output_size(axis));
    }
    return window;
}

/// The kind that image classifiers use.
inline Window square_window(int64_t size, int64_t taps, int64_t stride) {
    const WindowAxis axis{
        .input_size = size, .taps = taps, .stride = stride, .pad_begin = taps / 2, .pad_end = taps / 2};
    return Window(2, with_output_size(axis));
}

/// Rows of 3, 5 and 7 taps at both strides, with any padding, in sequences and in images.
inline std::vector<Window> sliding_windows(Sampler& sampler) {
    std::vector<Window> windows;
    for (int64_t form = 0; form < 18; ++form) {
        WindowAxis across{.taps = 3 + form % 3 * 2, .stride = 1 + form / 3 % 2};
        across.pad_begin = sampler.between(0, across.taps - 1);
        across.pad_end = sampler.between(0, across.taps - 1);
        across.input_size = across.taps + across.stride * sampler.between(6, 16);
        windows.push_back(form < 6 ? Window() : sample_window(sampler, 1));
        windows.back().push_back(with_output_size(across));
    }
    return windows;
}

inline Shape sizes_of(const Window& window, int64_t WindowAxis::* size, Shape leading = {}) {
    for (const WindowAxis& axis : window) {
        leading.push_back(axis.*size);
    }
    return leading;
}

inline Geometry channels_last(const Shape& shape) {
    return dense(shape, Layout::channels_last(shape.size()));
}

/// Which input pixel lies under each tap of each output pixel, all in row-major order.
struct TapTable {
    static constexpr int64_t kInPadding = -1;

    int64_t input_pixels;
    int64_t output_pixels;
    int64_t taps;
    std::vector<int64_t> sources;

    explicit TapTable(const Window& window)
        : input_pixels(element_count(sizes_of(window, &WindowAxis::input_size))),
          output_pixels(element_count(sizes_of(window, &WindowAxis::output_size))),
          taps(element_count(sizes_of(window, &WindowAxis::taps))) {
        const Shape visits = sizes_of(window, &WindowAxis::taps, sizes_of(window, &WindowAxis::output_size));
        for (int64_t visit = 0; visit < output_pixels * taps; ++visit) {
            const Shape at = coordinates_of(visit, visits);
            int64_t source = 0;
            for (size_t index = 0; index < window.size() && source != kInPadding; ++index) {
                const WindowAxis& axis = window[index];
                const int64_t position =
                    at[index] * axis.stride + at[window.size() + index] * axis.dilation - axis.pad_begin;
                source = position >= 0 && position < axis.input_size ? source * axis.input_size + position : kInPadding;
            }
            sources.push_back(source);
        }
    }

    /// Gives `visit` each tap that lies inside one channel of one image, and the element under it.
    template <typename Elements, typename Visit>
    void for_each_tap(const Elements& input, int64_t plane, int64_t pixel, const Visit& visit) const {
        for (int64_t tap = 0; tap < taps; ++tap) {
            if (const int64_t source = sources[pixel * taps + tap]; source != kInPadding) {
                visit(tap, static_cast<double>(input[plane * input_pixels + source]));
            }
        }
    }
};

}  // namespace sardonyx::cpu
