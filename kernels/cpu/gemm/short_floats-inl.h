// The floats of 16 bits: conversions of float16, and products of pairs of bfloat16.

#if defined(SARDONYX_SHORT_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_SHORT_FLOATS_INL_H
#undef SARDONYX_SHORT_FLOATS_INL_H
#else
#define SARDONYX_SHORT_FLOATS_INL_H
#endif

#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/platform/cpu_features.h"
#include "kernels/cpu/gemm/gemm-inl.h"
#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 || HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON

using Halves = hn::Rebind<hwy::float16_t, Floats>;

inline bool widen_halves(const void* halves, float* floats, int64_t count) {
    const auto* const source = static_cast<const hwy::float16_t*>(halves);
    for_each_vector(count, [=](int64_t index, auto lanes) HWY_ATTR {
        std::array<hwy::float16_t, kLanes> some{};
        const hwy::float16_t* whole = source + index;
        if (lanes < kLanes) {
            std::memcpy(some.data(), whole, lanes * sizeof(hwy::float16_t));
            whole = some.data();
        }
        store_first(hn::PromoteTo(Floats(), hn::LoadU(Halves(), whole)), floats + index, lanes);
    });
    return true;
}

inline bool narrow_to_halves(const float* floats, void* halves, int64_t count) {
    for_each_vector(count, [=](int64_t index, auto lanes) HWY_ATTR {
        std::array<hwy::float16_t, kLanes> some;
        hn::StoreU(hn::DemoteTo(Halves(), load_first(floats + index, lanes)), Halves(), some.data());
        std::memcpy(static_cast<hwy::float16_t*>(halves) + index, some.data(), lanes * sizeof(hwy::float16_t));
    });
    return true;
}

/// Reads a panel of float16. With `kKeeps`, it leaves that in float32 for the tiles that follow.
template <bool kKeeps>
class WideningProducts : public FloatProducts {
public:
    HWY_INLINE void begin(const PanelProduct& product) { next_ = static_cast<const hwy::float16_t*>(product.halves); }

    HWY_INLINE Vector read(const float* widened) {
        const Vector weights = hn::PromoteTo(Floats(), hn::LoadU(Halves(), next_));
        next_ += kLanes;
        if constexpr (kKeeps) {
            store(weights, const_cast<float*>(widened));
        }
        return weights;
    }

private:
    const hwy::float16_t* next_ = nullptr;
};

inline bool multiply_half_panel(const PanelProduct& product) {
    if (float16_conversion_is_free() || std::ssize(product.row_offsets) <= 2 * kTileRows) {
        multiply_panel<WideningProducts<false>>(product);
    } else {
        multiply_panel<FloatProducts, WideningProducts<true>>(product);
    }
    return true;
}

HWY_INLINE std::array<Vector, 4> spread_taps(Vector first, Vector middle, Vector last) {
    const Vector ends = (first + last) * splat(0.5F);
    return {first, hn::MulAdd(splat(0.5F), middle, ends), hn::NegMulAdd(splat(0.5F), middle, ends), last};
}

inline void transform_half_filters(const void* taps, int64_t channels, int64_t width, float* points,
                                   int64_t point_stride) {
    for (int64_t channel = 0; channel < channels; ++channel) {
        for (int64_t filter = 0; filter < width; filter += kLanes) {
            const auto* const first = static_cast<const hwy::float16_t*>(taps) + 9 * channel * width + filter;
            const auto tap = [&](int64_t index) HWY_ATTR {
                return hn::PromoteTo(Floats(), hn::LoadU(Halves(), first + index * width));
            };
            const std::array rows{spread_taps(tap(0), tap(1), tap(2)), spread_taps(tap(3), tap(4), tap(5)),
                                  spread_taps(tap(6), tap(7), tap(8))};
            HWY_UNROLL(4)
            for (int64_t column = 0; column < 4; ++column) {
                const std::array<Vector, 4> spread = spread_taps(rows[0][column], rows[1][column], rows[2][column]);
                HWY_UNROLL(4)
                for (int64_t row = 0; row < 4; ++row) {
                    store(spread[row], points + (4 * row + column) * point_stride + channel * width + filter);
                }
            }
        }
    }
}

#else

// Highway's emulations of the instructions neither round nor know infinity.

constexpr std::nullptr_t transform_half_filters = nullptr;  // NOLINT(readability-identifier-naming)

inline bool widen_halves(const void* /*halves*/, float* /*floats*/, int64_t /*count*/) {
    return false;
}

inline bool narrow_to_halves(const float* /*floats*/, void* /*halves*/, int64_t /*count*/) {
    return false;
}

inline bool multiply_half_panel(const PanelProduct& /*product*/) {
    return false;
}

#endif

constexpr std::uint32_t kUpperHalf = 0xFFFF0000;

/// For processors without the instruction. It is slow, and serves to find the error that others would make.
struct EmulatedPairProducts : FloatProducts {
    static constexpr int64_t kMaxRows = 1;

    static HWY_INLINE void add(Vector& sum, Vector left, Vector right) {
        using Words = hn::RebindToUnsigned<Floats>;
        const Vector upper = hn::BitCast(Floats(), hn::Set(Words(), kUpperHalf));
        const auto lower = [](Vector pairs) HWY_ATTR {
            return hn::BitCast(Floats(), hn::ShiftLeft<16>(hn::BitCast(Words(), pairs)));
        };
        sum = hn::MulAdd(lower(left), lower(right), hn::MulAdd(hn::And(left, upper), hn::And(right, upper), sum));
    }
};

/// To the nearest bfloat16, which is the upper half of the result.
HWY_INLINE std::uint32_t rounded_to_upper_half(float value) {
    constexpr std::uint32_t kQuietBit = 0x00400000;
    const auto bits = std::bit_cast<std::uint32_t>(value);
    return (std::isnan(value) ? bits | kQuietBit : bits + 0x7FFF + (bits >> 16 & 1)) & kUpperHalf;
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
struct NativePairProducts : FloatProducts {
    static HWY_INLINE void add(Vector& sum, Vector left, Vector right) {
        asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
    }
};
#endif

inline void multiply_paired_panel(const PanelProduct& product) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    if (multiplies_bfloat16()) {
        return multiply_panel<NativePairProducts>(product);
    }
#endif
    multiply_panel<EmulatedPairProducts>(product);
}

inline void round_to_pairs(const float* source, int64_t count, float* pairs, int64_t round_stride) {
    const float* const end = source + count;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    for (const bool is_native = multiplies_bfloat16(); is_native && source < end; source += 2 * kStepsPerRound) {
        __m128 rounded;
        asm volatile("vcvtneps2bf16 %1, %0" : "=v"(rounded) : "v"(_mm256_loadu_ps(source)));
        _mm_storeu_ps(pairs, rounded);
        pairs += round_stride;
    }
#endif
    for (; source < end; source += 2 * kStepsPerRound, pairs += round_stride) {
        for (int64_t step = 0; step < kStepsPerRound; ++step) {
            pairs[step] = std::bit_cast<float>(rounded_to_upper_half(source[2 * step]) >> 16 |
                                               rounded_to_upper_half(source[2 * step + 1]));
        }
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
