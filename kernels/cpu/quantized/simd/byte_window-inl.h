// Depthwise convolution and pooling of 8-bit codes, with vectors along the channels.

#if defined(SARDONYX_BYTE_WINDOW_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_BYTE_WINDOW_INL_H
#undef SARDONYX_BYTE_WINDOW_INL_H
#else
#define SARDONYX_BYTE_WINDOW_INL_H
#endif

#include <algorithm>
#include <array>
#include <span>
#include <type_traits>

#include "core/memory/aligned_memory.h"
#include "kernels/cpu/conv/sliding-inl.h"
#include "kernels/cpu/quantized/simd/integer_kernels.h"
#include "kernels/cpu/quantized/simd/quads-inl.h"
#include "kernels/cpu/quantized/simd/requantize-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

constexpr int64_t kByteWindowPixels = 64;

HWY_INLINE IntegerVector load_halves(const std::int16_t* source) {
    return hn::PromoteTo(Int32s(), hn::LoadU(hn::Rebind<std::int16_t, Int32s>(), source));
}

/// The weights of one tap, in the low half of each lane. They are padded to a whole vector.
HWY_INLINE IntegerVector load_tap_weights(const ByteWindowProduct& product, const Tap& tap, int64_t channel) {
    return load_halves(product.weights + tap.index * product.channels + channel);
}

template <int64_t kPixels, bool kIsSigned, typename Lanes>
HWY_INLINE void sum_taps(const ByteWindowProduct& product, const std::uint8_t* input, int64_t channel, Lanes lanes,
                         IntegerVector start, std::int32_t* output) {
    std::array<IntegerVector, kPixels> sums;
    HWY_UNROLL(8)
    for (IntegerVector& sum : sums) {
        sum = start;
    }
    const int64_t input_step = product.input_step;
    for (const Tap& tap : product.taps) {
        const IntegerVector weights = load_tap_weights(product, tap, channel);
        HWY_UNROLL(8)
        for (int64_t pixel = 0; pixel < kPixels; ++pixel) {
            const auto bytes = load_lane_bytes(input + tap.input_offset + pixel * input_step, lanes);
            const IntegerVector codes = hn::PromoteTo(Int32s(), kIsSigned ? bytes ^ sign_flip(true) : bytes);
            sums[pixel] += sum_of_half_products(codes, weights);
        }
    }
    HWY_UNROLL(8)
    for (int64_t pixel = 0; pixel < kPixels; ++pixel) {
        hn::Store(sums[pixel], Int32s(), output + pixel * kLanes);
    }
}

template <bool kIsSigned>
HWY_NOINLINE HWY_FLATTEN void convolve_pixels(const ByteWindowProduct product, const SumConversion conversion) {
    const CodeWriter writer(conversion.coding, conversion.low, conversion.high);
    const IntegerVector zero_point = splat_integer(product.coding.unsigned_zero_point);
    alignas(kAlignment) std::array<std::int32_t, kByteWindowPixels * kLanes> sums;
    // After a rectifier the zero point is the lowest code, and takes nothing from the sums.
    const std::span<const Tap> shifted_taps =
        product.taps.first(product.coding.unsigned_zero_point != 0 ? product.taps.size() : 0);
    for_each_vector(product.channels, [&](int64_t channel, auto lanes) HWY_ATTR {
        IntegerVector start = splat_integer(0);
        for (const Tap& tap : shifted_taps) {
            start -= sum_of_half_products(zero_point, load_tap_weights(product, tap, channel));
        }
        const auto input_at = [&](int64_t pixel) { return product.input + pixel * product.input_step + channel; };
        int64_t pixel = 0;
        const auto sum_blocks = [&](auto pixels) HWY_ATTR {
            for (; pixel + pixels <= product.pixels; pixel += pixels) {
                sum_taps<pixels, kIsSigned>(product, input_at(pixel), channel, lanes, start, &sums[pixel * kLanes]);
            }
        };
        sum_blocks(std::integral_constant<int64_t, 4>());
        sum_blocks(std::integral_constant<int64_t, 1>());
        convert_sums(conversion, writer, channel, lanes, product.pixels,
                     [&](int64_t row) HWY_ATTR { return load_integers(&sums[row * kLanes]); });
    });
}

inline void convolve_bytes(const ByteWindowProduct& product, const SumConversion& conversion) {
    for (int64_t first = 0; first < product.pixels; first += kByteWindowPixels) {
        ByteWindowProduct part = product;
        part.input += first * product.input_step;
        part.pixels = std::min(kByteWindowPixels, product.pixels - first);
        const SumConversion rest = from_row(conversion, first);
        if (product.coding.is_signed) {
            convolve_pixels<true>(part, rest);
        } else {
            convolve_pixels<false>(part, rest);
        }
    }
}

/// It sums in float32, which is exact for the at most 49 products of a sliding window, and takes one instruction.
template <int64_t kTaps, int64_t kStride>
struct SlidingBytes {
    static HWY_FLATTEN void run(const SlidingBlock block, ByteCoding coding, const std::int16_t* weights,
                                const SumConversion conversion) {
        const CodeReader reader(coding);
        const CodeWriter writer(conversion.coding, conversion.low, conversion.high);
        for_each_vector(block.channels, [&](int64_t channel, auto lanes) HWY_ATTR {
            SlidingSums sums;
            HWY_UNROLL(7)
            for (Vector& sum : sums) {
                sum = splat(0);
            }
            const auto pixel_at = [&](const void* pixel) HWY_ATTR {
                return reader.read(static_cast<const std::uint8_t*>(pixel) + channel, lanes);
            };
            const auto weight_at = [&](int64_t tap) HWY_ATTR {
                return hn::ConvertTo(Floats(), load_halves(weights + tap * block.channels + channel));
            };
            slide<kTaps, kStride>(block, pixel_at, weight_at, sums);
            alignas(kAlignment) std::array<float, kSlidingPixels * kLanes> totals;
            HWY_UNROLL(7)
            for (int64_t pixel = 0; pixel < kSlidingPixels; ++pixel) {
                store(sums[pixel], &totals[pixel * kLanes]);
            }
            convert_sums(conversion, writer, channel, lanes, kSlidingPixels,
                         [&](int64_t pixel) HWY_ATTR { return load(&totals[pixel * kLanes]); });
        });
    }
};

inline void slide_bytes(const SlidingBlock& block, ByteCoding coding, const std::int16_t* weights,
                        const SumConversion& conversion) {
    sliding_form<SlidingBytes>(block)(block, coding, weights, conversion);
}

/// Pools the channels of one pixel from `channel` on, in vectors that get narrower as fewer are left.
template <size_t kMostLanes>
HWY_INLINE void pool_channels(const PixelSpan<std::uint8_t>& pixel, int64_t channel, std::uint8_t flip) {
    const hn::CappedTag<std::uint8_t, kMostLanes> bytes;
    constexpr auto kBytes = static_cast<int64_t>(hn::MaxLanes(hn::CappedTag<std::uint8_t, kMostLanes>()));
    for (; channel + kBytes <= pixel.channels; channel += kBytes) {
        auto largest = hn::Zero(bytes);
        for (const Tap& tap : pixel.taps) {
            largest =
                hn::Max(largest, hn::LoadU(bytes, pixel.input + tap.input_offset + channel) ^ hn::Set(bytes, flip));
        }
        hn::StoreU(largest ^ hn::Set(bytes, flip), bytes, pixel.output + channel);
    }
    if constexpr (kMostLanes > 1) {
        pool_channels<kMostLanes / 4>(pixel, channel, flip);
    }
}

inline void pool_bytes(const PixelSpan<std::uint8_t>& given, bool is_signed) {
    PixelSpan<std::uint8_t> span = given;
    for (; span.pixels > 0; --span.pixels, span.input += span.input_step, span.output += span.channels) {
        pool_channels<64>(span, 0, is_signed ? 0x80 : 0);
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
