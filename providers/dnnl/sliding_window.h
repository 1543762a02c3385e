#pragma once

#include <algorithm>
#include <oneapi/dnnl/dnnl.hpp>

#include "kernels/common/window_axis.h"

namespace sardonyx::onednn {

/// A window in oneDNN's terms.
struct SlidingWindow {
    dnnl::memory::dims taps;
    dnnl::memory::dims strides;
    dnnl::memory::dims gaps;  ///< One less than the dilations.
    dnnl::memory::dims pads_begin;
    dnnl::memory::dims pads_end;

    explicit SlidingWindow(const Window& window) {
        for (const WindowAxis& axis : window) {
            taps.push_back(axis.taps);
            strides.push_back(axis.stride);
            gaps.push_back(axis.dilation - 1);
            pads_begin.push_back(axis.pad_begin);
            pads_end.push_back(axis.pad_end);
        }
    }

    /// oneDNN has at most three spatial axes, and generates code that grows with the window.
    static bool can_describe(const Window& window) {
        constexpr int64_t kMaxSpan = 512;
        return !window.empty() && window.size() <= 3 && std::ranges::all_of(window, [](const WindowAxis& axis) {
            const auto [least_pad, most_pad] = std::minmax(axis.pad_begin, axis.pad_end);
            return axis.extent() <= kMaxSpan && axis.stride <= kMaxSpan && least_pad >= 0 && most_pad < axis.extent();
        });
    }
};

}  // namespace sardonyx::onednn
