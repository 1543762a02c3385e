// Depthwise convolution and pooling: each channel combines its own taps, so a vector holds neighbouring channels.

#if defined(SARDONYX_WINDOW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_WINDOW_INL_H
#undef SARDONYX_WINDOW_INL_H
#else
#define SARDONYX_WINDOW_INL_H
#endif

#include <array>
#include <type_traits>

#include "kernels/common/functions.h"
#include "kernels/cpu/conv/sliding-inl.h"
#include "kernels/cpu/elementwise/elementwise-inl.h"
#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

/// Enough independent sums to keep the arithmetic units busy.
constexpr int64_t kWindowSums = 8;

/// Combines the taps for a block of `kPixels` by `kVectors`, of which the last vector has `last_lanes` channels.
///
/// An operation gives the `initial` value of a vector of channels, the `weight` of a tap, `combine` and `finish`.
template <int64_t kPixels, int64_t kVectors, typename Operation, typename Lanes>
HWY_INLINE void combine_block(const PixelSpan<float>& span, const Operation& operation, int64_t first_pixel,
                              int64_t first_channel, Lanes last_lanes) {
    const auto lanes_of = [=](int64_t vector) -> int64_t { return vector == kVectors - 1 ? last_lanes : kLanes; };
    std::array<Vector, kPixels * kVectors> sums;
    HWY_UNROLL(8)
    for (int64_t index = 0; index < kPixels * kVectors; ++index) {
        sums[index] = operation.initial(first_channel + index % kVectors * kLanes, lanes_of(index % kVectors));
    }
    const int64_t input_step = span.input_step;
    const float* const input = span.input + first_pixel * input_step + first_channel;
    for (const Tap& tap : span.taps) {
        HWY_UNROLL(8)
        for (int64_t vector = 0; vector < kVectors; ++vector) {
            const Vector weight = operation.weight(tap, first_channel + vector * kLanes, lanes_of(vector));
            HWY_UNROLL(8)
            for (int64_t pixel = 0; pixel < kPixels; ++pixel) {
                const float* const source = input + tap.input_offset + pixel * input_step + vector * kLanes;
                Vector& sum = sums[pixel * kVectors + vector];
                sum = operation.combine(sum, load_first(source, lanes_of(vector)), weight);
            }
        }
    }
    operation.finish(sums);
    const int64_t channels = span.channels;
    float* const output = span.output + first_pixel * channels + first_channel;
    HWY_UNROLL(8)
    for (int64_t index = 0; index < kPixels * kVectors; ++index) {
        const int64_t vector = index % kVectors;
        store_first(sums[index], output + index / kVectors * channels + vector * kLanes, lanes_of(vector));
    }
}

template <int64_t kPixels, typename Operation>
HWY_INLINE void combine_pixels(const PixelSpan<float>& span, const Operation& operation, int64_t first_pixel) {
    constexpr int64_t kVectors = kWindowSums / kPixels;
    constexpr std::integral_constant<int64_t, kLanes> kWhole;
    int64_t channel = 0;
    for (; channel + kVectors * kLanes <= span.channels; channel += kVectors * kLanes) {
        combine_block<kPixels, kVectors>(span, operation, first_pixel, channel, kWhole);
    }
    for_each_vector(span.channels - channel, [&](int64_t index, auto lanes) HWY_ATTR {
        combine_block<kPixels, 1>(span, operation, first_pixel, channel + index, lanes);
    });
}

template <typename Operation>
HWY_INLINE void combine_span(const PixelSpan<float> span, const Operation operation) {
    constexpr int64_t kPixels = 4;
    int64_t pixel = 0;
    for (; pixel + kPixels <= span.pixels; pixel += kPixels) {
        combine_pixels<kPixels>(span, operation, pixel);
    }
    for (; pixel < span.pixels; ++pixel) {
        combine_pixels<1>(span, operation, pixel);
    }
}

struct WeightedSum {
    const float* weights;
    const float* bias;
    int64_t channels;
    UnaryFunction activation;

    [[nodiscard]] HWY_INLINE Vector initial(int64_t channel, int64_t lanes) const {
        return bias != nullptr ? load_first(bias + channel, lanes) : splat(0);
    }
    [[nodiscard]] HWY_INLINE Vector weight(const Tap& tap, int64_t channel, int64_t lanes) const {
        return load_first(weights + tap.index * channels + channel, lanes);
    }
    static HWY_INLINE Vector combine(Vector sum, Vector input, Vector weight) { return hn::MulAdd(input, weight, sum); }

    template <size_t kCount>
    HWY_INLINE void finish(std::array<Vector, kCount>& sums) const {
        apply_clamp(activation, sums);
    }
};

struct ScaledSum {
    float scale;

    static HWY_INLINE Vector initial(int64_t /*channel*/, int64_t /*lanes*/) { return splat(0); }
    static HWY_INLINE Vector weight(const Tap& /*tap*/, int64_t /*channel*/, int64_t /*lanes*/) { return splat(1); }
    static HWY_INLINE Vector combine(Vector sum, Vector input, Vector /*weight*/) { return sum + input; }

    template <size_t kCount>
    HWY_INLINE void finish(std::array<Vector, kCount>& sums) const {
        HWY_UNROLL(8)
        for (Vector& sum : sums) {
            sum *= splat(scale);
        }
    }
};

struct Maximum {
    static HWY_INLINE Vector initial(int64_t /*channel*/, int64_t /*lanes*/) { return splat(-kInfinity); }
    static HWY_INLINE Vector weight(const Tap& /*tap*/, int64_t /*channel*/, int64_t /*lanes*/) { return splat(1); }
    static HWY_INLINE Vector combine(Vector largest, Vector input, Vector /*weight*/) {
        return hn::IfThenElse(hn::IsNaN(input), input, at_least(largest, input));
    }

    template <size_t kCount>
    static HWY_INLINE void finish(std::array<Vector, kCount>& /*largest*/) {}
};

inline void convolve_depthwise(const PixelSpan<float>& span, const float* weights, const float* bias,
                               const UnaryFunction& activation) {
    combine_span(span, WeightedSum{weights, bias, span.channels, activation});
    if (!is_clamp(activation)) {
        apply_unary(activation, span.output, span.output, span.pixels * span.channels);
    }
}

template <int64_t kTaps, int64_t kStride>
struct SlidingDepthwise {
    static HWY_FLATTEN void run(const SlidingBlock block, const WeightedSum operation, float* output) {
        for_each_vector(block.end_channel - block.first_channel, [&](int64_t index, auto lanes) HWY_ATTR {
            const int64_t channel = block.first_channel + index;
            SlidingSums sums;
            HWY_UNROLL(7)
            for (Vector& sum : sums) {
                sum = operation.initial(channel, lanes);
            }
            const auto pixel_at = [&](const void* pixel) HWY_ATTR {
                return load_first(static_cast<const float*>(pixel) + channel, lanes);
            };
            const auto weight_at = [&](int64_t tap) HWY_ATTR { return operation.weight({0, tap}, channel, lanes); };
            slide<kTaps, kStride>(block, pixel_at, weight_at, sums);
            operation.finish(sums);
            HWY_UNROLL(7)
            for (int64_t pixel = 0; pixel < kSlidingPixels; ++pixel) {
                store_first(sums[pixel], output + pixel * block.channels + channel, lanes);
            }
        });
    }
};

inline void slide_depthwise(const SlidingBlock& block, const float* weights, const float* bias,
                            const UnaryFunction& activation, float* output) {
    sliding_form<SlidingDepthwise>(block)(block, {weights, bias, block.channels, activation}, output);
    if (!is_clamp(activation)) {
        const int64_t channels = block.end_channel - block.first_channel;
        const int64_t rows = channels == block.channels ? 1 : kSlidingPixels;
        float* const first = output + block.first_channel;
        apply_unary_to_rows(activation, first, first, rows, kSlidingPixels / rows * channels, block.channels);
    }
}

inline void pool_maximum(const PixelSpan<float>& span) {
    combine_span(span, Maximum());
}

inline void pool_sum(const PixelSpan<float>& span, float scale) {
    combine_span(span, ScaledSum{scale});
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
