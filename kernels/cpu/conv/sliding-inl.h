// The sums of a sliding block, for one vector of channels.

#if defined(SARDONYX_SLIDING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_SLIDING_INL_H
#undef SARDONYX_SLIDING_INL_H
#else
#define SARDONYX_SLIDING_INL_H
#endif

#include <array>

#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

using SlidingSums = std::array<Vector, kSlidingPixels>;

/// `pixel_at` loads the vector from a pixel, and `weight_at` that of a tap, which it is given by its index.
template <int64_t kTaps, int64_t kStride, typename Pixels, typename Weights>
HWY_INLINE void slide(const SlidingBlock& block, const Pixels& pixel_at, const Weights& weight_at, SlidingSums& sums) {
    constexpr int64_t kWidth = (kSlidingPixels - 1) * kStride + kTaps;
    const void* const* pixels = block.pixels;
    for (int64_t row = block.first_row; row < block.first_row + block.rows; ++row, pixels += kWidth) {
        std::array<Vector, kTaps> weights;
        HWY_UNROLL(7)
        for (int64_t tap = 0; tap < kTaps; ++tap) {
            weights[tap] = weight_at(row * kTaps + tap);
        }
        HWY_UNROLL(19)
        for (int64_t column = 0; column < kWidth; ++column) {
            const Vector values = pixel_at(pixels[column]);
            HWY_UNROLL(7)
            for (int64_t output = 0; output < kSlidingPixels; ++output) {
                if (const int64_t tap = column - output * kStride; tap >= 0 && tap < kTaps) {
                    add_product(sums[output], values, weights[tap]);
                }
            }
        }
    }
}

/// The one of a kernel's forms that suits a block.
template <template <int64_t, int64_t> typename Kernel>
HWY_INLINE auto sliding_form(const SlidingBlock& block) {
    static constexpr std::array kForms{Kernel<3, 1>::run, Kernel<3, 2>::run, Kernel<5, 1>::run,
                                       Kernel<5, 2>::run, Kernel<7, 1>::run, Kernel<7, 2>::run};
    return kForms[block.taps - 3 + block.stride - 1];
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
