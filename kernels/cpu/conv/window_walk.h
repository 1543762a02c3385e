#pragma once

#include "core/function_ref.h"
#include "core/memory/counted_vector.h"
#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/window_axis.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {

/// Visits the windows over a channels-last tensor without padding it. Each row of the channels-last output is cut
/// into spans of pixels whose windows have the same taps inside the input.
class WindowWalk {
public:
    struct Span {
        int64_t input_offset;
        int64_t output_offset;
        int64_t pixels;
        std::span<const Tap> taps;
        int64_t taps_with_padding;  ///< Those inside the input or its declared padding.
    };

    /// `effort` is the work for one tap of one channel, in multiplications.
    WindowWalk(const Geometry& input, const Window& window, int threads, int64_t effort = 1);

    [[nodiscard]] size_t scratch_size() const { return static_cast<size_t>(threads_ * taps_per_thread_) * sizeof(Tap); }

    void run(std::byte* scratch, ThreadPool& pool, FunctionRef<void(const Span&)> visit) const;

    [[nodiscard]] int64_t channels() const { return channels_; }

    /// From the window of one pixel of a span to that of the next.
    [[nodiscard]] int64_t input_step() const { return window_.back().stride * input_strides_.back(); }

    template <typename T>
    PixelSpan<T> pixels_of(const Span& span, const T* input, T* output) const {
        return {.input = input + span.input_offset,
                .input_step = input_step(),
                .output = output + span.output_offset,
                .pixels = span.pixels,
                .channels = channels_,
                .taps = span.taps};
    }

private:
    /// Outputs along the last axis that have the same taps.
    struct Stretch {
        int64_t first;
        int64_t count;
        WindowAxis::Taps taps;
        int64_t taps_with_padding;
    };

    void walk_row(int64_t row, Tap* taps, FunctionRef<void(const Span&)> visit) const;

    Window window_;
    Strides input_strides_;  // Of the spatial axes.
    int64_t image_stride_;
    int64_t channels_;
    int64_t rows_;
    int64_t taps_per_thread_ = 1;
    int64_t threads_;
    int64_t effort_;
    CountedVector<Stretch> stretches_;
};

}  // namespace sardonyx::cpu
