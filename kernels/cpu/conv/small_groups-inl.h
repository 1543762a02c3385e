// A convolution with whole groups in each vector of channels. Within a group of 2^n lanes, flipping bits of a lane's
// number pairs it with each other lane in turn. So there is a sum for each such flip, which the taps add to without
// moving any lane, and only the finished sum moves to the lanes of its filters.

#if defined(SARDONYX_SMALL_GROUPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_SMALL_GROUPS_INL_H
#undef SARDONYX_SMALL_GROUPS_INL_H
#else
#define SARDONYX_SMALL_GROUPS_INL_H
#endif

#include <array>

#include "core/rounding.h"
#include "kernels/cpu/elementwise/elementwise-inl.h"
#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

/// With two flips at a time, their sums and weights and one input fill the registers of AVX2.
constexpr int64_t kGroupedPixels = 6;

HWY_INLINE Vector with_lanes_flipped(Vector values, int64_t flip) {
    const hn::RebindToSigned<Floats> integers;
    const auto sources = hn::Xor(hn::Iota(integers, 0), hn::Set(integers, static_cast<std::int32_t>(flip)));
    return hn::TableLookupLanes(values, hn::IndicesFromVec(Floats(), sources));
}

template <int64_t kPixels, typename Lanes>
HWY_INLINE void convolve_grouped_vector(const PixelSpan<float>& span, const SmallGroups& groups, int64_t first_pixel,
                                        int64_t channel, Lanes lanes) {
    std::array<Vector, kPixels> totals;
    totals.fill(groups.bias != nullptr ? load_first(groups.bias + channel, lanes) : splat(0));
    const float* const input = span.input + first_pixel * span.input_step + channel;
    for (int64_t flip = 0; flip < groups.size; flip += 2) {
        const float* const weights = groups.weights + (channel * groups.size + flip * kLanes) * groups.taps;
        std::array<Vector, kPixels> even;
        std::array<Vector, kPixels> odd;
        even.fill(splat(0));
        odd.fill(splat(0));
        for (const Tap& tap : span.taps) {
            const Vector even_weight = load(weights + tap.index * kLanes);
            const Vector odd_weight = load(weights + (groups.taps + tap.index) * kLanes);
            HWY_UNROLL(6)
            for (int64_t pixel = 0; pixel < kPixels; ++pixel) {
                const Vector values = load_first(input + tap.input_offset + pixel * span.input_step, lanes);
                add_product(even[pixel], values, even_weight);
                add_product(odd[pixel], values, odd_weight);
            }
        }
        HWY_UNROLL(6)
        for (int64_t pixel = 0; pixel < kPixels; ++pixel) {
            totals[pixel] += with_lanes_flipped(even[pixel], flip) + with_lanes_flipped(odd[pixel], flip + 1);
        }
    }
    apply_clamp(groups.activation, totals);
    HWY_UNROLL(6)
    for (int64_t pixel = 0; pixel < kPixels; ++pixel) {
        store_first(totals[pixel], span.output + (first_pixel + pixel) * span.channels + channel, lanes);
    }
}

template <int64_t kPixels>
HWY_FLATTEN void convolve_grouped_pixels(const PixelSpan<float> span, const SmallGroups groups, int64_t first_pixel) {
    for_each_vector(span.channels, [&](int64_t channel, auto lanes) HWY_ATTR {
        convolve_grouped_vector<kPixels>(span, groups, first_pixel, channel, lanes);
    });
}

inline void convolve_small_groups(const PixelSpan<float>& span, const SmallGroups& groups) {
    static constexpr std::array kSizes{convolve_grouped_pixels<1>, convolve_grouped_pixels<2>,
                                       convolve_grouped_pixels<3>, convolve_grouped_pixels<4>,
                                       convolve_grouped_pixels<5>, convolve_grouped_pixels<kGroupedPixels>};
    for (int64_t pixel = 0, blocks = ceil_divide(span.pixels, kGroupedPixels); blocks > 0; --blocks) {
        const int64_t count = ceil_divide(span.pixels - pixel, blocks);
        kSizes[count - 1](span, groups, pixel);
        pixel += count;
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
