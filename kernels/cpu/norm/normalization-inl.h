// Softmax and layer normalisation of one row.

#if defined(SARDONYX_NORMALIZATION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_NORMALIZATION_INL_H
#undef SARDONYX_NORMALIZATION_INL_H
#else
#define SARDONYX_NORMALIZATION_INL_H
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "kernels/cpu/elementwise/library_math-inl.h"
#include "kernels/cpu/elementwise/math-inl.h"
#include "kernels/cpu/simd/vector-inl.h"
#include "kernels/cpu/simd/vector_kernels.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

/// Adds up `term(index, lanes)` over a row. Four partial sums keep the additions from waiting for each other.
template <typename Term>
HWY_INLINE float sum_over_row(int64_t count, const Term& term) {
    constexpr std::integral_constant<int64_t, kLanes> kWhole;
    std::array<Vector, 4> sums{splat(0), splat(0), splat(0), splat(0)};
    int64_t start = 0;
    for (; start + 4 * kLanes <= count; start += 4 * kLanes) {
        HWY_UNROLL(4)
        for (int64_t part = 0; part < 4; ++part) {
            sums[part] += term(start + part * kLanes, kWhole);
        }
    }
    for_each_vector(count - start, [&](int64_t index, auto lanes)
                                       HWY_ATTR { sums[0] += keep_first(term(start + index, lanes), lanes, 0); });
    return sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

HWY_INLINE float largest_logit(const SoftmaxRow row) {
    std::array<Vector, 4> largest{splat(-kInfinity), splat(-kInfinity), splat(-kInfinity), splat(-kInfinity)};
    int64_t start = 0;
    for (; start + 4 * kLanes <= row.count; start += 4 * kLanes) {
        HWY_UNROLL(4)
        for (int64_t part = 0; part < 4; ++part) {
            largest[part] = hn::Max(largest[part], load(row.input + start + part * kLanes));
        }
    }
    for_each_vector(row.count - start, [&](int64_t index, auto lanes) HWY_ATTR {
        largest[0] = hn::Max(largest[0], keep_first(load_first(row.input + start + index, lanes), lanes, -kInfinity));
    });
    return largest_lane(hn::Max(hn::Max(largest[0], largest[1]), hn::Max(largest[2], largest[3])));
}

/// Writes each logit less the largest or, unless the logarithm is wanted, its power. Returns the sum of the powers.
HWY_INLINE float write_powers(const SoftmaxRow row, Vector largest) {
    return sum_over_row(row.count, [=](int64_t index, auto lanes) HWY_ATTR {
        const Vector shifted = load_first(row.input + index, lanes) - largest;
        const Vector power = bounded_exp(shifted);
        store_first(row.logarithm ? shifted : power, row.output + index, lanes);
        return power;
    });
}

/// Where one class is all but certain, its power of one has rounded away the others, which are all of its result. Then
/// they are summed again without it.
inline float logarithm_of_total(float total, const float* shifted_logits, int64_t count) {
    if (!(total < 1 + 0x1p-9F)) {
        return std::log(total);
    }
    return std::log1p(sum_over_row(count, [=](int64_t index, auto lanes) HWY_ATTR {
        const Vector shifted = load_first(shifted_logits + index, lanes);
        return hn::IfThenElseZero(shifted < splat(0), bounded_exp(shifted));
    }));
}

inline void softmax(const SoftmaxRow& row) {
    float* const output = row.output;
    const bool logarithm = row.logarithm;
    const float total = write_powers(row, splat(largest_logit(row)));
    const Vector factor = splat(logarithm ? 1 : 1 / total);
    const Vector offset = splat(logarithm ? -logarithm_of_total(total, output, row.count) : 0);
    for_each_vector(row.count, [=](int64_t index, auto lanes) HWY_ATTR {
        store_first(hn::MulAdd(load_first(output + index, lanes), factor, offset), output + index, lanes);
    });
}

/// The powers of all but one largest logit are summed apart, for the same reason.
inline void softmax_columns(float* tile, int64_t rows, int64_t columns, bool logarithm) {
    for_each_vector(columns, [=](int64_t column, auto lanes) HWY_ATTR {
        float* const first = tile + column;
        float* const end = first + rows * columns;
        Vector largest = splat(-kInfinity);
        for (const float* logits = first; logits != end; logits += columns) {
            largest = hn::Max(largest, load_first(logits, lanes));
        }
        Vector ties = splat(-1);
        Vector others = splat(0);
        for (float* logits = first; logits != end; logits += columns) {
            const Vector shifted = load_first(logits, lanes) - largest;
            const Vector power = bounded_exp(shifted);
            ties += hn::IfThenElseZero(shifted == splat(0), splat(1));
            others += hn::IfThenZeroElse(shifted == splat(0), power);
            store_first(logarithm ? shifted : power, logits, lanes);
        }
        const Vector factor = logarithm ? splat(1) : splat(1) / (ties + others + splat(1));
        const Vector offset = logarithm ? splat(0) - log1p(ties + others) : splat(0);
        for (float* results = first; results != end; results += columns) {
            store_first(hn::MulAdd(load_first(results, lanes), factor, offset), results, lanes);
        }
    });
}

/// The variance takes a pass of its own, because the difference of two sums cancels when the mean is large.
inline void normalize(const NormalizationRow& given) {
    const NormalizationRow row = given;
    const auto count = static_cast<float>(row.count);
    const auto element = [=](int64_t index, auto lanes) HWY_ATTR { return load_first(row.input + index, lanes); };
    const Vector mean = splat(row.subtract_mean ? sum_over_row(row.count, element) / count : 0);
    const float squares = sum_over_row(row.count, [=](int64_t index, auto lanes) HWY_ATTR {
        const Vector centered = element(index, lanes) - mean;
        return centered * centered;
    });
    const Vector factor = splat(1 / std::sqrt(squares / count + row.epsilon));
    for_each_vector(row.count, [=](int64_t index, auto lanes) HWY_ATTR {
        const Vector gain = row.gain != nullptr ? load_first(row.gain + index, lanes) : splat(1);
        const Vector shift = row.shift != nullptr ? load_first(row.shift + index, lanes) : splat(0);
        store_first(hn::MulAdd((element(index, lanes) - mean) * factor, gain, shift), row.output + index, lanes);
    });
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
