// Between 8-bit codes and vectors.

#if defined(SARDONYX_REQUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_REQUANTIZE_INL_H
#undef SARDONYX_REQUANTIZE_INL_H
#else
#define SARDONYX_REQUANTIZE_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/cpu/quantized/simd/integer_kernels.h"
#include "kernels/cpu/quantized/simd/quads-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

using LaneBytes = hn::Rebind<std::uint8_t, Int32s>;

HWY_INLINE hn::Vec<LaneBytes> sign_flip(bool is_signed) {
    return hn::Set(LaneBytes(), is_signed ? 0x80 : 0);
}

/// One byte for each lane. Memory beyond `count` is not touched.
HWY_INLINE hn::Vec<LaneBytes> load_lane_bytes(const std::uint8_t* source, int64_t count) {
    if (count >= kLanes) {
        return hn::LoadU(LaneBytes(), source);
    }
    std::array<std::uint8_t, kLanes> bytes{};
    std::copy_n(source, count, bytes.begin());
    return hn::LoadU(LaneBytes(), bytes.data());
}

HWY_INLINE void store_lane_bytes(hn::Vec<LaneBytes> values, std::uint8_t* destination, int64_t count) {
    if (count >= kLanes) {
        hn::StoreU(values, LaneBytes(), destination);
        return;
    }
    std::array<std::uint8_t, kLanes> bytes;
    hn::StoreU(values, LaneBytes(), bytes.data());
    std::copy_n(bytes.begin(), count, destination);
}

/// Adding this leaves a small float rounded to an integer, ties to even, in the low bits.
constexpr float kIntegerShift = 0x1.8p23F;

HWY_INLINE IntegerVector rounded_in_low_bits(Vector numbers) {
    return hn::BitCast(Int32s(), numbers + splat(kIntegerShift));
}

HWY_INLINE hn::Vec<LaneBytes> low_bytes(IntegerVector lanes) {
    return hn::TruncateTo(LaneBytes(), hn::BitCast(hn::RebindToUnsigned<Int32s>(), lanes));
}

/// Rounds numbers that are in units of the scale already, and stores their codes.
class CodeWriter {
public:
    HWY_INLINE explicit CodeWriter(const ByteCoding& coding, float low = -kInfinity, float high = kInfinity)
        : inverse_scale_(1 / coding.scale),
          low_(splat(within_codes(low / coding.scale, coding))),
          high_(splat(within_codes(high / coding.scale, coding))),
          zero_point_(splat_integer(coding.unsigned_zero_point + (coding.is_signed ? 128 : 0))) {}

    [[nodiscard]] HWY_INLINE float inverse_scale() const { return inverse_scale_; }

    HWY_INLINE void write(Vector units, std::uint8_t* codes, int64_t count) const {
        store_lane_bytes(low_bytes(encode(units)), codes, count);
    }

    /// Two whole vectors, which share the shuffles that narrow them.
    HWY_INLINE void write_two(Vector first_units, Vector second_units, std::uint8_t* first,
                              std::uint8_t* second) const {
#if HWY_TARGET == HWY_AVX2
        // The low bytes of the first and then of the second, in each half, and then the halves interleaved.
        const __m256i both =
            _mm256_blend_epi16(encode(first_units).raw, hn::ShiftLeft<16>(encode(second_units)).raw, 0xAA);
        const __m256i sorted = _mm256_shuffle_epi8(both, _mm256_set1_epi64x(0x0E0A06020C080400));
        const __m128i codes = _mm_unpacklo_epi32(_mm256_castsi256_si128(sorted), _mm256_extracti128_si256(sorted, 1));
        _mm_storel_epi64(reinterpret_cast<__m128i*>(first), codes);
        _mm_storeh_pi(reinterpret_cast<__m64*>(second), _mm_castsi128_ps(codes));
#else
        write(first_units, first, kLanes);
        write(second_units, second, kLanes);
#endif
    }

private:
    /// The code is the low byte of each lane.
    [[nodiscard]] HWY_INLINE IntegerVector encode(Vector units) const {
        const Vector raised = kMaxKeepsSecondNan ? hn::Max(units, low_) : hn::IfThenElse(units > low_, units, low_);
        return rounded_in_low_bits(hn::Min(raised, high_)) + zero_point_;
    }

    static HWY_INLINE float within_codes(float units, const ByteCoding& coding) {
        const auto zero_point = static_cast<float>(coding.unsigned_zero_point);
        return std::clamp(units, -zero_point, 255 - zero_point);
    }

    float inverse_scale_;
    Vector low_;
    Vector high_;
    IntegerVector zero_point_;  // Its low byte is as it lies in memory.
};

inline void quantize_bytes(const float* numbers, ByteCoding coding, std::uint8_t* codes, int64_t count) {
    const CodeWriter writer({1, coding.unsigned_zero_point, coding.is_signed});
    const Vector scale = splat(coding.scale);
    for_each_vector(count, [=](int64_t index, auto lanes) HWY_ATTR {
        writer.write(load_first(numbers + index, lanes) / scale, codes + index, lanes);
    });
}

/// Reads codes less their zero point.
class CodeReader {
public:
    HWY_INLINE explicit CodeReader(const ByteCoding& coding)
        : shift_and_flip_(rounded_in_low_bits(splat(coding.is_signed ? 128 : 0))),
          shifted_zero_point_(splat(kIntegerShift + static_cast<float>(coding.unsigned_zero_point))) {}

    [[nodiscard]] HWY_INLINE Vector read(const std::uint8_t* codes, int64_t count) const {
        const IntegerVector shifted = hn::PromoteTo(Int32s(), load_lane_bytes(codes, count)) ^ shift_and_flip_;
        return hn::BitCast(Floats(), shifted) - shifted_zero_point_;
    }

private:
    IntegerVector shift_and_flip_;  // Makes a byte unsigned, and the low bits of `kIntegerShift`.
    Vector shifted_zero_point_;
};

inline void combine_bytes(BinaryKind kind, const std::array<ByteCoding, 3>& codings, const std::uint8_t* left,
                          const std::uint8_t* right, std::uint8_t* output, int64_t count) {
    const CodeReader left_reader(codings[0]);
    const CodeReader right_reader(codings[1]);
    const CodeWriter writer(codings[2]);
    const auto combine = [=](const auto& apply) HWY_ATTR {
        const auto units_at = [=](int64_t index, int64_t lanes) HWY_ATTR {
            return apply(left_reader.read(left + index, lanes), right_reader.read(right + index, lanes));
        };
        int64_t index = 0;
        for (; index + 2 * kLanes <= count; index += 2 * kLanes) {
            writer.write_two(units_at(index, kLanes), units_at(index + kLanes, kLanes), output + index,
                             output + index + kLanes);
        }
        for (; index < count; index += kLanes) {
            writer.write(units_at(index, count - index), output + index, std::min(kLanes, count - index));
        }
    };
    const float left_ratio = codings[0].scale / codings[2].scale;
    if (kind == BinaryKind::kMultiply) {
        const float ratio = left_ratio * codings[1].scale;
        combine([=](Vector a, Vector b) HWY_ATTR { return a * b * splat(ratio); });
    } else {
        const float right_ratio = codings[1].scale / codings[2].scale;
        combine([=](Vector a, Vector b) HWY_ATTR { return hn::MulAdd(a, splat(left_ratio), b * splat(right_ratio)); });
    }
}

HWY_INLINE SumConversion from_row(SumConversion conversion, int64_t row) {
    const int64_t offset = row * conversion.row_stride;
    const bool is_wide = conversion.type == ElementType::kInt32 || conversion.type == ElementType::kFloat32;
    conversion.output = static_cast<std::byte*>(conversion.output) + offset * (is_wide ? 4 : 1);
    conversion.residual = conversion.residual != nullptr ? conversion.residual + offset : nullptr;
    return conversion;
}

HWY_INLINE Vector as_floats(IntegerVector sums) {
    return hn::ConvertTo(Floats(), sums);
}

HWY_INLINE Vector as_floats(Vector sums) {
    return sums;
}

HWY_INLINE IntegerVector as_integers(IntegerVector sums) {
    return sums;
}

HWY_INLINE IntegerVector as_integers(Vector sums) {
    return hn::ConvertTo(Int32s(), sums);
}

/// Converts one vector of columns in some rows. `sums_of` gives the sums of a row, as integers or as whole floats.
template <typename Lanes, typename Sums>
HWY_INLINE void convert_sums(const SumConversion& conversion, const CodeWriter writer, int64_t column, Lanes lanes,
                             int64_t rows, const Sums& sums_of) {
    const int64_t stride = conversion.row_stride;
    if (conversion.type == ElementType::kInt32) {
        for (int64_t row = 0; row < rows; ++row) {
            std::array<std::int32_t, kLanes> sums;
            hn::StoreU(as_integers(sums_of(row)), Int32s(), sums.data());
            std::memcpy(static_cast<std::int32_t*>(conversion.output) + row * stride + column, sums.data(),
                        lanes * sizeof(std::int32_t));
        }
        return;
    }
    Vector scale =
        conversion.scale_step != 0 ? load_first(conversion.scales + column, lanes) : splat(*conversion.scales);
    Vector bias = conversion.bias != nullptr ? load_first(conversion.bias + column, lanes) : splat(0);
    if (conversion.type == ElementType::kFloat32) {
        float* const output = static_cast<float*>(conversion.output) + column;
        const float* const residual = conversion.residual;
        const float low = conversion.low;
        const float high = conversion.high;
        for (int64_t row = 0; row < rows; ++row) {
            // Rounded at each step as the separate operators would, since a later quantisation magnifies any
            // difference.
            Vector numbers = as_floats(sums_of(row)) * scale + bias;
            if (residual != nullptr) {
                numbers += load_first(residual + row * stride + column, lanes);
            }
            store_first(clamped(numbers, low, high), output + row * stride, lanes);
        }
        return;
    }
    std::uint8_t* const codes = static_cast<std::uint8_t*>(conversion.output) + column;
    scale *= splat(writer.inverse_scale());
    bias *= splat(writer.inverse_scale());
    const auto units_of = [&](int64_t row) HWY_ATTR { return hn::MulAdd(as_floats(sums_of(row)), scale, bias); };
    int64_t row = 0;
    for (; lanes >= kLanes && row + 2 <= rows; row += 2) {
        writer.write_two(units_of(row), units_of(row + 1), codes + row * stride, codes + (row + 1) * stride);
    }
    for (; row < rows; ++row) {
        writer.write(units_of(row), codes + row * stride, lanes);
    }
}

inline void widen_bytes(const std::uint8_t* codes, bool is_signed, std::int16_t* halves, int64_t count) {
    const std::uint8_t flip = is_signed ? 0x80 : 0;
    std::transform(codes, codes + count, halves, [flip](std::uint8_t code) { return code ^ flip; });
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
