// Transcendental functions, good to a few units in the last place. The coefficients are minimax fits, lowest power
// first. NaN goes through all of them.
//
// Each is a long chain of dependent steps, and is quick only in a tight loop, where the processor overlaps several.

#if defined(SARDONYX_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_MATH_INL_H
#undef SARDONYX_MATH_INL_H
#else
#define SARDONYX_MATH_INL_H
#endif

#include <array>
#include <numbers>

#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

template <size_t kCount>
HWY_INLINE Vector polynomial(Vector x, const std::array<float, kCount>& coefficients) {
    Vector sum = splat(coefficients[kCount - 1]);
    HWY_UNROLL(8)
    for (size_t power = kCount - 1; power > 0; --power) {
        sum = hn::MulAdd(sum, x, splat(coefficients[power - 1]));
    }
    return sum;
}

/// Adding this leaves a small float rounded to an integer, and that integer plus the exponent bias in the low bits.
constexpr float kRoundingShift = 0x1.8p23F + 127;

/// x / ln 2, rounded, with `kRoundingShift` added.
HWY_INLINE Vector shifted_exponent(Vector x) {
    return hn::MulAdd(x, splat(std::numbers::log2e_v<float>), splat(kRoundingShift));
}

/// Two to the power of a whole number that has had `kRoundingShift` added. It is zero for -127, and infinite for 128.
HWY_INLINE Vector power_of_two(Vector shifted) {
    return hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted)));
}

/// What that power of two leaves of x. Unless `kIsExact`, it may lose a bit for every 40 that x is from zero.
template <bool kIsExact>
HWY_INLINE Vector remainder_of(Vector x, Vector shifted) {
    const Vector whole = shifted - splat(kRoundingShift);
    if constexpr (HWY_NATIVE_FMA && !kIsExact) {
        return hn::NegMulAdd(whole, splat(std::numbers::ln2_v<float>), x);
    }
    // ln 2 in two parts, the first so short that its products are exact.
    return hn::NegMulAdd(whole, splat(-2.12194440e-4F), hn::NegMulAdd(whole, splat(0.693359375F), x));
}

/// The terms go in pairs, which halves the length of the chain.
HWY_INLINE Vector exp_of_remainder(Vector x) {
    const Vector square = x * x;
    const Vector low = hn::MulAdd(x, splat(0.16666515F), splat(0.49999994F));
    const Vector high =
        hn::MulAdd(square, splat(0.0013813133F), hn::MulAdd(x, splat(0.0083694244F), splat(0.041668456F)));
    return hn::MulAdd(hn::MulAdd(high, square, low), square, x) + splat(1);
}

/// For x up to 89. Most of what would be subnormal is zero, because subnormals slow down the arithmetic that follows.
HWY_INLINE Vector bounded_exp(Vector x) {
    const Vector bounded = at_least(x, splat(-88));
    const Vector shifted = shifted_exponent(bounded);
    return exp_of_remainder(remainder_of<false>(bounded, shifted)) * power_of_two(shifted);
}

HWY_INLINE Vector exp(Vector x) {
    const Vector bounded = clamped(x, -105, 89);
    const Vector shifted = shifted_exponent(bounded);
    // Two factors, since one power of two cannot reach both ends of the range.
    const Vector shift = splat(kRoundingShift);
    const Vector half = hn::MulAdd(shifted - shift, splat(0.5F), shift);
    return exp_of_remainder(remainder_of<true>(bounded, shifted)) * power_of_two(half) *
           power_of_two(shifted - (half - shift));
}

/// `x` times the sigmoid of `factor * gate`. The exponential is a Padé ratio, which shares the sigmoid's division.
HWY_INLINE Vector gated(Vector x, Vector gate, float factor) {
    const Vector negated = clamped(gate * splat(-factor), -88, 89);
    const Vector shifted = shifted_exponent(negated);
    const Vector rest = remainder_of<false>(negated, shifted);
    // Both are halved, so that the product with x cannot overflow.
    const Vector even = hn::MulAdd(rest * rest, splat(1.0F / 20), splat(0.5F));
    const Vector odd = hn::MulAdd(rest * rest, splat(1.0F / 240), splat(0.25F));
    const Vector below = hn::NegMulAdd(rest, odd, even);
    return x * below / hn::MulAdd(hn::MulAdd(rest, odd, even), power_of_two(shifted), below);
}

HWY_INLINE Vector sigmoid(Vector x) {
    return gated(splat(1), x, 1);
}

HWY_INLINE Vector tanh(Vector x) {
    static constexpr std::array kSeries{1.0F, -0.33333281F, 0.13331442F, -0.053739712F, 0.020639077F, -0.0057049748F};
    constexpr float kSeriesLimit = 0.625F;
    const Vector small = bounded_exp(hn::Abs(x) * splat(-2));
    const Vector magnitude = (splat(1) - small) / (splat(1) + small);
    return hn::IfThenElse(hn::Abs(x) < splat(kSeriesLimit), x * polynomial(x * x, kSeries), hn::CopySign(magnitude, x));
}

// erf(x) / x as a ratio of polynomials in x * x, up to where erf(x) rounds to one.
constexpr std::array kErfNumerator{1.12837915F,    0.190407138F,    0.0527488147F,
                                   0.00376564656F, 0.000284883527F, 2.05008384e-06F};
constexpr std::array kErfDenominator{1.0F, 0.502076673F, 0.114109392F, 0.0149692757F, 0.00116254295F, 3.80917215e-05F};
constexpr float kErfSaturatedSquare = 3.92F * 3.92F;

HWY_INLINE Vector erf(Vector x) {
    const Vector square = x * x;
    return hn::IfThenElse(square >= splat(kErfSaturatedSquare), hn::CopySign(splat(1), x),
                          x * polynomial(square, kErfNumerator) / polynomial(square, kErfDenominator));
}

/// The coefficients of `factor * p(x / 2)`.
template <size_t kCount>
constexpr std::array<float, kCount> at_half(std::array<float, kCount> coefficients, double factor) {
    for (float& coefficient : coefficients) {
        coefficient = static_cast<float>(coefficient * factor);
        factor /= 2;
    }
    return coefficients;
}

HWY_INLINE Vector gelu(Vector x) {
    static constexpr std::array kNumerator = at_half(kErfNumerator, 0.5 / std::numbers::sqrt2);
    static constexpr std::array kDenominator = at_half(kErfDenominator, 1);
    const Vector square = x * x;
    const Vector ratio = polynomial(square, kNumerator) / polynomial(square, kDenominator);
    return x * hn::IfThenElse(square >= splat(2 * kErfSaturatedSquare), hn::IfNegativeThenElse(x, splat(0), splat(1)),
                              hn::MulAdd(x, ratio, splat(0.5F)));
}

/// Uses (1 + tanh(u)) / 2 = sigmoid(2u).
HWY_INLINE Vector gelu_tanh(Vector x) {
    constexpr auto kLinear = static_cast<float>(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
    return gated(x, x * hn::MulAdd(x * x, splat(0.044715F), splat(1)), kLinear);
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
