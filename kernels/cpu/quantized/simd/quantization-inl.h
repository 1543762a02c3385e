// Between floats and their quantised codes.

#if defined(SARDONYX_QUANTIZATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_QUANTIZATION_INL_H
#undef SARDONYX_QUANTIZATION_INL_H
#else
#define SARDONYX_QUANTIZATION_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/cpu/quantized/simd/quantized_kernels.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

using Int32s = hn::ScalableTag<std::int32_t>;

inline void quantize_numbers(const float* numbers, const float* scales, const float* zero_points, NumberRange limits,
                             std::int32_t* codes, int64_t count) {
    const Vector low = splat(limits.low);
    const Vector high = splat(limits.high);
    for_each_vector(count, [&](int64_t index, auto lanes) HWY_ATTR {
        const Vector quotient = load_first(numbers + index, lanes) / load_first(scales + index, lanes);
        const Vector shifted = hn::Round(quotient) + load_first(zero_points + index, lanes);
        const Vector saturated = hn::Min(hn::IfThenElse(shifted > low, shifted, low), high);
        std::array<std::int32_t, kLanes> integers;
        hn::StoreU(hn::ConvertTo(Int32s(), saturated), Int32s(), integers.data());
        std::memcpy(codes + index, integers.data(), lanes * sizeof(std::int32_t));
    });
}

inline NumberRange range_with_zero(const float* numbers, int64_t count) {
    Vector low = splat(0);
    Vector high = splat(0);
    for_each_vector(count, [&](int64_t index, auto lanes) HWY_ATTR {
        const Vector values = load_first(numbers + index, lanes);
        const Vector ordered = hn::IfThenZeroElse(hn::IsNaN(values), values);
        low = hn::Min(low, ordered);
        high = hn::Max(high, ordered);
    });
    return {smallest_lane(low), largest_lane(high)};
}

/// The compiler vectorises this, since it knows how many codes a byte holds.
template <int kBits>
HWY_INLINE void unpack_codes(const std::uint8_t* HWY_RESTRICT bytes, int64_t count, std::uint8_t* HWY_RESTRICT codes) {
    constexpr int kPerByte = 8 / kBits;
    for (int64_t byte = 0; byte < count / kPerByte; ++byte) {
        for (int part = 0; part < kPerByte; ++part) {
            codes[byte * kPerByte + part] = (bytes[byte] >> (part * kBits)) & ((1 << kBits) - 1);
        }
    }
}

inline void decode_blocks(const CodeBlocks& blocks, float* weights) {
    std::array<std::uint8_t, kMaxDecodedCodes> unpacked;
    if (blocks.bits == 4) {
        unpack_codes<4>(blocks.bytes, blocks.count, unpacked.data());
    } else if (blocks.bits == 2) {
        unpack_codes<2>(blocks.bytes, blocks.count, unpacked.data());
    }
    const std::uint8_t* codes = blocks.bits == 8 ? blocks.bytes : unpacked.data();
    for (int64_t block = 0, index = 0; index < blocks.count; ++block) {
        const Vector scale = splat(blocks.scales[block]);
        const Vector zero_point = splat(blocks.zero_points[block]);
        for (const int64_t end = std::min(index + blocks.block_size, blocks.count); index < end; index += kLanes) {
            const auto integers = hn::PromoteTo(Int32s(), hn::LoadU(hn::Rebind<std::uint8_t, Int32s>(), codes + index));
            store((hn::ConvertTo(Floats(), integers) - zero_point) * scale, weights + index);
        }
    }
}

inline float dot_with_weights(const float* left, const float* right, int64_t count) {
    // Two sums, so that one addition need not wait for the last.
    Vector even = splat(0);
    Vector odd = splat(0);
    int64_t index = 0;
    for (; index + 2 * kLanes <= count; index += 2 * kLanes) {
        even = hn::MulAdd(load(left + index), load(right + index), even);
        odd = hn::MulAdd(load(left + index + kLanes), load(right + index + kLanes), odd);
    }
    for (; index < count; index += kLanes) {
        even = hn::MulAdd(load_first(left + index, count - index), load_first(right + index, count - index), even);
    }
    return sum_of_lanes(even + odd);
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
