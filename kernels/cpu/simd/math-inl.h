// Transcendental functions, good to a few units in the last place. The coefficients are minimax fits, lowest power
// first. NaN goes through all of them.

namespace sardonyx::cpu::HWY_NAMESPACE {

template <size_t kCount>
HWY_INLINE Vector polynomial(Vector x, const std::array<float, kCount>& coefficients) {
    Vector sum = splat(coefficients.back());
    HWY_UNROLL(8)
    for (size_t power = kCount - 1; power > 0; --power) {
        sum = hn::MulAdd(sum, x, splat(coefficients[power - 1]));
    }
    return sum;
}

/// Adding this leaves a small float rounded to an integer, and that integer plus the exponent bias in the low bits.
constexpr float kRoundingShift = 0x1.8p23F + 127;

/// Two to the power of a whole number that has had `kRoundingShift` added.
HWY_INLINE Vector power_of_two(Vector shifted) {
    return hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats>(), shifted)));
}

/// exp(x - whole * ln 2), where `whole` is x / ln 2 rounded.
HWY_INLINE Vector exp_of_remainder(Vector x, Vector whole) {
    // ln 2 in two parts, the first so short that its products are exact.
    constexpr float kLn2High = 0.693359375F;
    constexpr float kLn2Low = -2.12194440e-4F;
    constexpr std::array kSeries{1.0F, 1.0F, 0.49999994F, 0.16666515F, 0.041668456F, 0.0083694244F, 0.0013813133F};
    return polynomial(hn::NegMulAdd(whole, splat(kLn2Low), hn::NegMulAdd(whole, splat(kLn2High), x)), kSeries);
}

/// For x <= 0. What would be subnormal is zero, because subnormals slow down the arithmetic that follows.
HWY_INLINE Vector exp_of_negative(Vector x) {
    constexpr float kSmallest = -87.0F;
    const Vector bounded = at_least(x, splat(kSmallest));
    const Vector shifted = hn::MulAdd(bounded, splat(std::numbers::log2e_v<float>), splat(kRoundingShift));
    const Vector result = exp_of_remainder(bounded, shifted - splat(kRoundingShift)) * power_of_two(shifted);
    return hn::IfThenZeroElse(x < splat(kSmallest), result);
}

HWY_INLINE Vector exp(Vector x) {
    const Vector shift = splat(kRoundingShift);
    const Vector bounded = clamped(x, -105, 89);
    const Vector whole = hn::MulAdd(bounded, splat(std::numbers::log2e_v<float>), shift) - shift;
    // Two factors, since one power of two cannot reach both ends of the range.
    const Vector half = hn::MulAdd(whole, splat(0.5F), shift);
    const Vector rest = whole - (half - shift) + shift;
    return exp_of_remainder(bounded, whole) * power_of_two(half) * power_of_two(rest);
}

HWY_INLINE Vector sigmoid(Vector x) {
    const Vector small = exp_of_negative(hn::Neg(hn::Abs(x)));
    return hn::IfThenElse(x < splat(0), small, splat(1)) / (splat(1) + small);
}

HWY_INLINE Vector tanh(Vector x) {
    constexpr float kSeriesLimit = 0.625F;
    constexpr std::array kSeries{1.0F, -0.33333281F, 0.13331442F, -0.053739712F, 0.020639077F, -0.0057049748F};
    const Vector small = exp_of_negative(hn::Abs(x) * splat(-2));
    const Vector far = hn::CopySign((splat(1) - small) / (splat(1) + small), x);
    return hn::IfThenElse(hn::Abs(x) < splat(kSeriesLimit), x * polynomial(x * x, kSeries), far);
}

HWY_INLINE Vector erf(Vector x) {
    constexpr float kSaturation = 3.92F;
    constexpr std::array kNumerator{1.12837915F,    0.190407138F,    0.0527488147F,
                                    0.00376564656F, 0.000284883527F, 2.05008384e-06F};
    constexpr std::array kDenominator{1.0F, 0.502076673F, 0.114109392F, 0.0149692757F, 0.00116254295F, 3.80917215e-05F};
    const Vector square = x * x;
    const Vector ratio = x * polynomial(square, kNumerator) / polynomial(square, kDenominator);
    return hn::IfThenElse(square >= splat(kSaturation * kSaturation), hn::CopySign(splat(1), x), ratio);
}

HWY_INLINE Vector gelu(Vector x) {
    const Vector half = x * splat(0.5F);
    return hn::MulAdd(half, erf(x * splat(1 / std::numbers::sqrt2_v<float>)), half);
}

/// Uses (1 + tanh(u)) / 2 = sigmoid(2u).
HWY_INLINE Vector gelu_tanh(Vector x) {
    constexpr auto kLinear = static_cast<float>(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
    return x * sigmoid(x * hn::MulAdd(x * x, splat(0.044715F * kLinear), splat(kLinear)));
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
