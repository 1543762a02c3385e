// Vectors of int32, and the products of the four bytes in each lane, which Highway lacks.

#if defined(SARDONYX_QUADS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_QUADS_INL_H
#undef SARDONYX_QUADS_INL_H
#else
#define SARDONYX_QUADS_INL_H
#endif

#include <array>
#include <cstring>

#include "core/memory/aligned_memory.h"
#include "kernels/cpu/quantized/simd/integer_kernels.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

using Int32s = hn::ScalableTag<std::int32_t>;
using IntegerVector = hn::Vec<Int32s>;

constexpr int64_t kVectorBytes = kLanes * kQuad;

HWY_INLINE IntegerVector splat_integer(std::int32_t value) {
    return hn::Set(Int32s(), value);
}

HWY_INLINE IntegerVector load_integers(const void* source) {
    return hn::LoadU(Int32s(), static_cast<const std::int32_t*>(source));
}

/// The same four bytes in every lane. They need not be aligned.
HWY_INLINE IntegerVector splat_quad(const void* source) {
    std::int32_t quad = 0;
    std::memcpy(&quad, source, sizeof(quad));
    return splat_integer(quad);
}

enum class QuadProduct : std::uint8_t {
    kBytes,  ///< One byte of each lane at a time.
    kPairs,  ///< Neighbours are summed in 16 bits, which saturate, and then the two sums in 32.
    kVnni,
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

constexpr QuadProduct kPlainQuadProduct = QuadProduct::kPairs;

#if HWY_TARGET <= HWY_AVX3

constexpr QuadProduct kBestQuadProduct = QuadProduct::kVnni;

HWY_INLINE IntegerVector pair_products(IntegerVector unsigned_quads, IntegerVector signed_quads) {
    return {_mm512_maddubs_epi16(unsigned_quads.raw, signed_quads.raw)};
}

HWY_INLINE IntegerVector sum_of_half_products(IntegerVector left, IntegerVector right) {
    return {_mm512_madd_epi16(left.raw, right.raw)};
}

#else

constexpr QuadProduct kBestQuadProduct = QuadProduct::kPairs;

HWY_INLINE IntegerVector pair_products(IntegerVector unsigned_quads, IntegerVector signed_quads) {
    return {_mm256_maddubs_epi16(unsigned_quads.raw, signed_quads.raw)};
}

HWY_INLINE IntegerVector sum_of_half_products(IntegerVector left, IntegerVector right) {
    return {_mm256_madd_epi16(left.raw, right.raw)};
}

#endif

// The additions are in assembly, because GCC otherwise reorders them until it spills sums, or copies each sum to
// another register at every step.

/// Adds the halves of each lane by themselves.
HWY_INLINE IntegerVector add_halves(IntegerVector sums, IntegerVector terms) {
    asm volatile("vpaddw %1, %0, %0" : "+v"(sums.raw) : "v"(terms.raw));
    return sums;
}

HWY_INLINE IntegerVector add_half_products(IntegerVector sums, IntegerVector left, IntegerVector right) {
    const IntegerVector terms = sum_of_half_products(left, right);
    asm volatile("vpaddd %1, %0, %0" : "+v"(sums.raw) : "v"(terms.raw));
    return sums;
}

/// Adds both halves of each lane. The ones stay in memory, for a loop that has no register to spare.
HWY_INLINE IntegerVector add_both_halves(IntegerVector sums, IntegerVector halves) {
    alignas(kAlignment) static constexpr auto kOnes = [] {
        std::array<std::int16_t, 2 * kLanes> ones{};
        ones.fill(1);
        return ones;
    }();
    asm volatile("vpmaddwd %2, %1, %1; vpaddd %1, %0, %0" : "+v"(sums.raw), "+v"(halves.raw) : "m"(kOnes));
    return sums;
}

template <QuadProduct kMethod>
HWY_INLINE IntegerVector add_quad_products(IntegerVector sums, IntegerVector unsigned_quads,
                                           IntegerVector signed_quads) {
    if constexpr (kMethod == QuadProduct::kVnni) {
        asm volatile("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(unsigned_quads.raw), "v"(signed_quads.raw));
    } else {
        sums = add_half_products(sums, pair_products(unsigned_quads, signed_quads), splat_integer(0x00010001));
    }
    return sums;
}

#else

constexpr QuadProduct kPlainQuadProduct = QuadProduct::kBytes;
constexpr QuadProduct kBestQuadProduct = QuadProduct::kBytes;

/// The signed number in `kBits` bits of each lane, from bit `first` up.
template <int kBits>
HWY_INLINE IntegerVector signed_field(IntegerVector lanes, int first) {
    return hn::ShiftRight<32 - kBits>(hn::ShiftLeftSame(lanes, 32 - kBits - first));
}

HWY_INLINE IntegerVector sum_of_half_products(IntegerVector left, IntegerVector right) {
    return signed_field<16>(left, 0) * signed_field<16>(right, 0) +
           signed_field<16>(left, 16) * signed_field<16>(right, 16);
}

template <QuadProduct kMethod>
HWY_INLINE IntegerVector add_quad_products(IntegerVector sums, IntegerVector unsigned_quads,
                                           IntegerVector signed_quads) {
    for (int bit = 0; bit < 32; bit += 8) {
        sums += (hn::ShiftRightSame(unsigned_quads, bit) & splat_integer(0xFF)) * signed_field<8>(signed_quads, bit);
    }
    return sums;
}

#endif

/// A sum of up to eight quad products. Pairs need unsigned codes of 4 bits, and then stay in 16 bits until the end.
template <QuadProduct kMethod>
struct NibbleSum {
    IntegerVector sums;

    HWY_INLINE void start(IntegerVector first) { sums = first; }
    HWY_INLINE void add(IntegerVector nibbles, IntegerVector signed_quads) {
        sums = add_quad_products<kMethod>(sums, nibbles, signed_quads);
    }
    [[nodiscard]] HWY_INLINE IntegerVector total() const { return sums; }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
template <>
struct NibbleSum<QuadProduct::kPairs> {
    IntegerVector initial;
    IntegerVector halves;

    HWY_INLINE void start(IntegerVector first) {
        initial = first;
        halves = splat_integer(0);
    }
    HWY_INLINE void add(IntegerVector nibbles, IntegerVector signed_quads) {
        halves = add_halves(halves, pair_products(nibbles, signed_quads));
    }

    /// What was added since the start counts 16 times, and there is room for as many products again.
    HWY_INLINE void count_as_high_halves() { start(initial + sum_of_half_products(halves, splat_integer(0x00100010))); }

    [[nodiscard]] HWY_INLINE IntegerVector total() const {
        return initial + sum_of_half_products(halves, splat_integer(0x00010001));
    }
};
#endif

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
