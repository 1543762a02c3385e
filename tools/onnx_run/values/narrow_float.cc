#include "tools/onnx_run/values/narrow_float.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

namespace onnx_run {
namespace {

using sardonyx::ElementType;
using Specials = NarrowFloat::Specials;

constexpr auto kFormats = std::to_array<NarrowFloat>({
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

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::uint64_t power_of_two(int exponent) {
    return std::uint64_t{1} << exponent;
}

/// Two to a power that a normal double can have. `ldexp` takes several times as long.
double scale_of(int exponent) {
    return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// Subnormal numbers share the exponent of the smallest normal one.
int exponent_of(double value, int bias) {
    return std::max(static_cast<int>(std::bit_cast<std::uint64_t>(value) >> 52 & 0x7FF) - 1023, 1 - bias);
}

}  // namespace

const NarrowFloat* NarrowFloat::of(ElementType type) {
    const auto* format = std::ranges::find(kFormats, type, &NarrowFloat::type);
    return format == kFormats.end() ? nullptr : format;
}

double NarrowFloat::decode(std::uint64_t bits) const {
    const std::uint64_t sign_bit = power_of_two(exponent_bits + mantissa_bits);
    const double sign = (bits & sign_bit) != 0 ? -1 : 1;
    const std::uint64_t magnitude = bits % sign_bit;
    const std::uint64_t exponent = magnitude >> mantissa_bits;
    const std::uint64_t mantissa = magnitude % power_of_two(mantissa_bits);

    if (specials == Specials::kIeee && exponent == power_of_two(exponent_bits) - 1) {
        return mantissa == 0 ? sign * kInfinity : kNan;
    }
    if ((specials == Specials::kAllOnesIsNan && magnitude == sign_bit - 1) ||
        (specials == Specials::kNegativeZeroIsNan && bits == sign_bit)) {
        return kNan;
    }
    if (exponent == 0 && mantissa_bits > 0) {
        return sign * static_cast<double>(mantissa) * scale_of(1 - bias - mantissa_bits);
    }
    return sign * static_cast<double>(power_of_two(mantissa_bits) + mantissa) *
           scale_of(static_cast<int>(exponent) - bias - mantissa_bits);
}

std::uint64_t NarrowFloat::encode(double value) const {
    // The leading one of a normal number carries into the exponent field.
    const auto exponent_field = static_cast<std::uint64_t>(exponent_of(value, bias) + bias - 1) << mantissa_bits;
    const std::uint64_t magnitude = exponent_field + static_cast<std::uint64_t>(std::abs(value) / spacing_at(value));
    return value < 0 && magnitude != 0 ? magnitude + power_of_two(exponent_bits + mantissa_bits) : magnitude;
}

std::optional<std::uint64_t> NarrowFloat::nearest(double value) const {
    const std::uint64_t pattern_count = power_of_two(static_cast<int>(bit_width(type)));
    if (std::isfinite(value)) {
        const double spacing = spacing_at(value);
        const double rounded = std::rint(value / spacing) * spacing;
        const std::uint64_t bits = std::isfinite(rounded) ? encode(rounded) : pattern_count;
        return bits < pattern_count && decode(bits) == rounded ? std::optional(bits) : std::nullopt;
    }
    for (std::uint64_t bits = pattern_count; bits-- > 0;) {
        if (decode(bits) == value || (std::isnan(value) && std::isnan(decode(bits)))) {
            return bits;
        }
    }
    return std::nullopt;
}

double NarrowFloat::spacing_at(double value) const {
    return scale_of(exponent_of(value, bias) - mantissa_bits);
}

}  // namespace onnx_run
