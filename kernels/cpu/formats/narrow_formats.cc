#include "kernels/cpu/formats/narrow_formats.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/tensor/narrow_types.h"

namespace sardonyx::cpu {
namespace {

constexpr float kNotANumber = std::numeric_limits<float>::quiet_NaN();
constexpr int kPowerBias = 127;
constexpr int kPowerNan = 0xFF;

/// A sign, an exponent and a mantissa, with subnormal numbers.
struct FloatFormat {
    enum class Specials : std::uint8_t { kNone, kNanAboveLargest, kNanAsNegativeZero, kInfinityThenNan };

    int sign_bit;
    int mantissa_bits;
    int bias;
    int largest_code;
    Specials specials;
};

using Specials = FloatFormat::Specials;

FloatFormat float_format(ElementType type) {
    switch (type) {
        case ElementType::kFloat8E4M3FN:
            return {0x80, 3, 7, 0x7E, Specials::kNanAboveLargest};
        case ElementType::kFloat8E4M3FNUZ:
            return {0x80, 3, 8, 0x7F, Specials::kNanAsNegativeZero};
        case ElementType::kFloat8E5M2:
            return {0x80, 2, 15, 0x7B, Specials::kInfinityThenNan};
        case ElementType::kFloat8E5M2FNUZ:
            return {0x80, 2, 16, 0x7F, Specials::kNanAsNegativeZero};
        case ElementType::kFloat6E2M3:
            return {0x20, 3, 1, 0x1F, Specials::kNone};
        case ElementType::kFloat6E3M2:
            return {0x20, 2, 3, 0x1F, Specials::kNone};
        default:
            return {0x8, 1, 1, 0x7, Specials::kNone};
    }
}

float decode_float(int code, const FloatFormat& format) {
    const int magnitude = code & (format.sign_bit - 1);
    const float sign = (code & format.sign_bit) != 0 ? -1 : 1;
    if (format.specials == Specials::kInfinityThenNan && magnitude == format.largest_code + 1) {
        return sign * std::numeric_limits<float>::infinity();
    }
    if (magnitude > format.largest_code ||
        (format.specials == Specials::kNanAsNegativeZero && code == format.sign_bit)) {
        return kNotANumber;
    }
    const int exponent = std::max(magnitude >> format.mantissa_bits, 1);
    const int steps = magnitude - ((exponent - 1) << format.mantissa_bits);
    return sign * std::ldexp(static_cast<float>(steps), exponent - format.bias - format.mantissa_bits);
}

bool is_signed_integer(ElementType type) {
    return type == ElementType::kInt4 || type == ElementType::kInt2;
}

float decode(int code, ElementType type) {
    if (is_narrow_integer(type)) {
        const int count = 1 << bit_width(type);
        return static_cast<float>(is_signed_integer(type) && code >= count / 2 ? code - count : code);
    }
    if (type == ElementType::kFloat8E8M0) {
        return code == kPowerNan ? kNotANumber : std::ldexp(1.0F, code - kPowerBias);
    }
    return decode_float(code, float_format(type));
}

/// The code of a magnitude, as if the exponents went on beyond the largest.
int round_magnitude(double magnitude, const FloatFormat& format) {
    constexpr double kBeyondEveryFormat = 1 << 20;
    const double bounded = std::min(magnitude, kBeyondEveryFormat);
    const int exponent = std::max(std::ilogb(bounded), 1 - format.bias);
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(bounded, format.mantissa_bits - exponent)));
    return ((exponent + format.bias - 1) << format.mantissa_bits) + steps;
}

int encode_float(double number, const FloatFormat& format, bool saturate) {
    const int sign = std::signbit(number) ? format.sign_bit : 0;
    const bool has_signed_nan =
        format.specials == Specials::kNanAboveLargest || format.specials == Specials::kInfinityThenNan;
    const int nan = has_signed_nan ? sign | (format.sign_bit - 1) : format.sign_bit;
    if (std::isnan(number)) {
        return nan;
    }
    const int code = round_magnitude(std::abs(number), format);
    if (code <= format.largest_code) {
        return code == 0 && format.specials == Specials::kNanAsNegativeZero ? 0 : sign | code;
    }
    if (saturate || format.specials == Specials::kNone) {
        return sign | format.largest_code;
    }
    return format.specials == Specials::kInfinityThenNan ? sign | (format.largest_code + 1) : nan;
}

int encode_power(double number, NarrowRounding rounding) {
    const double magnitude = std::abs(number);
    const double bounded = std::clamp(magnitude, 0x1p-127, 0x1p127);
    if (std::isnan(number) || (bounded != magnitude && !rounding.saturate)) {
        return kPowerNan;
    }
    const int exponent = std::ilogb(bounded);
    const double mantissa = std::ldexp(bounded, -exponent);
    const bool rounds_up = (rounding.direction == NarrowRounding::Direction::kUp && mantissa > 1) ||
                           (rounding.direction == NarrowRounding::Direction::kNearest && mantissa >= 1.5);
    return exponent + kPowerBias + (rounds_up ? 1 : 0);
}

/// The specification leaves a number out of range open, and its tests expect zero.
int encode_integer(double number, ElementType type) {
    const int count = 1 << bit_width(type);
    const int lowest = is_signed_integer(type) ? -count / 2 : 0;
    return number > lowest - 1 && number < lowest + count ? static_cast<int>(number) : 0;
}

constexpr auto kFirstNarrowType = static_cast<size_t>(ElementType::kFloat8E4M3FN);
using CodeTables = std::array<CodeValues, static_cast<size_t>(kLastElementType) + 1 - kFirstNarrowType>;

CodeTables make_code_tables() {
    CodeTables tables{};
    for (size_t index = 0; index < tables.size(); ++index) {
        const auto type = static_cast<ElementType>(kFirstNarrowType + index);
        for (int code = 0; code < 1 << bit_width(type); ++code) {
            tables[index][code] = decode(code, type);
        }
    }
    return tables;
}

}  // namespace

const CodeValues& code_values(ElementType type) {
    static const CodeTables kTables = make_code_tables();
    return kTables.at(static_cast<size_t>(type) - kFirstNarrowType);
}

void encode_narrow_numbers(const double* numbers, std::int64_t count, ElementType type, NarrowRounding rounding,
                           std::uint8_t* codes) {
    const FloatFormat format = float_format(type);
    std::transform(numbers, numbers + count, codes, [&](double number) {
        if (is_narrow_integer(type)) {
            return static_cast<std::uint8_t>(encode_integer(number, type));
        }
        return static_cast<std::uint8_t>(type == ElementType::kFloat8E8M0
                                             ? encode_power(number, rounding)
                                             : encode_float(number, format, rounding.saturate));
    });
}

}  // namespace sardonyx::cpu
