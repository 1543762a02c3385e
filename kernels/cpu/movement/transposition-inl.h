// Transposes 32-bit words a square of whole vectors at a time.

#if defined(SARDONYX_TRANSPOSITION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_TRANSPOSITION_INL_H
#undef SARDONYX_TRANSPOSITION_INL_H
#else
#define SARDONYX_TRANSPOSITION_INL_H
#endif

#include <algorithm>
#include <array>
#include <type_traits>

#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

/// Reads `lines` lines of `length` words, and writes `length` lines of `lines`.
template <typename Count>
HWY_INLINE void transpose_square(const float* source, int64_t source_stride, float* destination,
                                 int64_t destination_stride, Count lines, Count length) {
    std::array<Vector, kLanes> square;
    HWY_UNROLL(16)
    for (int64_t line = 0; line < kLanes; ++line) {
        square[line] = line < lines ? load_first(source + line * source_stride, length) : splat(0);
    }
    // Each round moves one bit of a word's index from its lane to its line.
    HWY_UNROLL(4)
    for (int64_t span = 1; span < kLanes; span *= 2) {
        const std::array<Vector, kLanes> earlier = square;
        HWY_UNROLL(8)
        for (int64_t pair = 0; pair < kLanes / 2; ++pair) {
            square[pair] = hn::ConcatEven(Floats(), earlier[2 * pair + 1], earlier[2 * pair]);
            square[kLanes / 2 + pair] = hn::ConcatOdd(Floats(), earlier[2 * pair + 1], earlier[2 * pair]);
        }
    }
    HWY_UNROLL(16)
    for (int64_t line = 0; line < kLanes; ++line) {
        if (line < length) {
            store_first(square[line], destination + line * destination_stride, lines);
        }
    }
}

inline bool transpose_words(StridedRows source, float* destination, int64_t destination_stride) {
    if (std::min(source.count, source.length) < kLanes / 2) {
        return false;
    }
    constexpr std::integral_constant<int64_t, kLanes> kWhole;
    for (int64_t line = 0; line < source.count; line += kLanes) {
        for (int64_t word = 0; word < source.length; word += kLanes) {
            const float* const from = source.elements + line * source.stride + word;
            float* const to = destination + word * destination_stride + line;
            const int64_t lines = std::min(kLanes, source.count - line);
            const int64_t length = std::min(kLanes, source.length - word);
            if (lines == kLanes && length == kLanes) {
                transpose_square(from, source.stride, to, destination_stride, kWhole, kWhole);
            } else {
                transpose_square(from, source.stride, to, destination_stride, lines, length);
            }
        }
    }
    return true;
}

#else

/// Without a shuffle that reads two whole vectors, squares of four by four are faster.
inline bool transpose_words(StridedRows /*source*/, float* /*destination*/, int64_t /*destination_stride*/) {
    return false;
}

#endif

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
