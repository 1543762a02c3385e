#include "core/tensor/float_format.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace sardonyx {
namespace {

using Specials = FloatFormat::Specials;

constexpr auto kFormats = std::to_array<FloatFormat>({
    {ElementType::kFloat16, 5, 10, 15, Specials::kIeee},
    {ElementType::kBFloat16, 8, 7, 127, Specials::kIeee},
    {ElementType::kFloat8E4M3FN, 4, 3, 7, Specials::kAllOnesIsNan},
    {ElementType::kFloat8E4M3FNUZ, 4, 3, 8, Specials::kNegativeZeroIsNan},
    {ElementType::kFloat8E5M2, 5, 2, 15, Specials::kIeee},
    {ElementType::kFloat8E5M2FNUZ, 5, 2, 16, Specials::kNegativeZeroIsNan},
    {ElementType::kFloat8E8M0, 8, 0, 127, Specials::kAllOnesIsNan},
    {ElementType::kFloat6E2M3, 2, 3, 1, Specials::kNone},
    {ElementType::kFloat6E3M2, 3, 2, 3, Specials::kNone},
    {ElementType::kFloat4E2M1, 2, 1, 1, Specials::kNone},
});

constexpr int kDoubleMantissaBits = 52;
constexpr int kDoubleBias = 1023;

/// For an exponent that a normal double can have. `ldexp` takes several times as long.
double power_of_two(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + kDoubleBias) << kDoubleMantissaBits);
}

bool is_only_an_exponent(const FloatFormat& format) {
    return format.mantissa_bits == 0;
}

std::uint32_t sign_bit(const FloatFormat& format) {
    return 1U << (format.exponent_bits + format.mantissa_bits);
}

/// The exponent field of the smallest normal number, whose scale the subnormal ones share.
int lowest_field(const FloatFormat& format) {
    return is_only_an_exponent(format) ? 0 : 1;
}

int exponent_of(double number, const FloatFormat& format) {
    const auto field = static_cast<int>(std::bit_cast<std::uint64_t>(std::abs(number)) >> kDoubleMantissaBits);
    return std::max(field - kDoubleBias, lowest_field(format) - format.bias);
}

std::uint32_t largest_finite_code(const FloatFormat& format) {
    const std::uint32_t all_ones = sign_bit(format) - 1;
    if (format.specials == Specials::kIeee) {
        return all_ones - (1U << format.mantissa_bits);
    }
    return format.specials == Specials::kAllOnesIsNan ? all_ones - 1 : all_ones;
}

/// As if the exponents went on beyond the largest.
std::uint32_t round_magnitude(double magnitude, const FloatFormat& format) {
    constexpr double kBeyondEveryFormat = 0x1p130;
    const double bounded = std::min(magnitude, kBeyondEveryFormat);
    const auto steps = static_cast<int>(std::nearbyint(bounded / format.spacing_at(bounded)));
    // The leading one of a normal number carries into the exponent field.
    const int field_below = exponent_of(bounded, format) + format.bias - 1;
    return static_cast<std::uint32_t>(std::max(field_below * (1 << format.mantissa_bits) + steps, 0));
}

}  // namespace

const FloatFormat* FloatFormat::of(ElementType type) {
    const auto* format = std::ranges::find(kFormats, type, &FloatFormat::type);
    return format == kFormats.end() ? nullptr : format;
}

double FloatFormat::decode(std::uint32_t code) const {
    const std::uint32_t magnitude = code % sign_bit(*this);
    const double sign = (code & sign_bit(*this)) != 0 ? -1 : 1;
    const std::uint32_t largest = largest_finite_code(*this);
    if (specials == Specials::kIeee && magnitude == largest + 1) {
        return sign * std::numeric_limits<double>::infinity();
    }
    if (magnitude > largest || (specials == Specials::kNegativeZeroIsNan && code == sign_bit(*this))) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    const int field = std::max(static_cast<int>(magnitude >> mantissa_bits), lowest_field(*this));
    const int steps = static_cast<int>(magnitude) - (field - 1) * (1 << mantissa_bits);
    return sign * steps * power_of_two(field - bias - mantissa_bits);
}

std::uint32_t FloatFormat::encode(double number, bool saturate) const {
    const std::uint32_t sign = std::signbit(number) && !is_only_an_exponent(*this) ? sign_bit(*this) : 0;
    const bool has_signed_nan = specials == Specials::kAllOnesIsNan || specials == Specials::kIeee;
    const std::uint32_t nan = has_signed_nan ? sign | (sign_bit(*this) - 1) : sign_bit(*this);
    if (std::isnan(number)) {
        return nan;
    }
    const std::uint32_t magnitude = round_magnitude(std::abs(number), *this);
    const std::uint32_t largest = largest_finite_code(*this);
    if (magnitude <= largest) {
        return magnitude == 0 && specials == Specials::kNegativeZeroIsNan ? 0 : sign | magnitude;
    }
    if (saturate || specials == Specials::kNone) {
        return sign | largest;
    }
    return specials == Specials::kIeee ? sign | (largest + 1) : nan;
}

double FloatFormat::spacing_at(double number) const {
    return power_of_two(exponent_of(number, *this) - mantissa_bits);
}

}  // namespace sardonyx
