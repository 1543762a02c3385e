#include "kernels/cpu/formats/narrow_formats.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/tensor/float_format.h"
#include "core/tensor/narrow_types.h"

namespace sardonyx::cpu {
namespace {

bool is_signed_integer(ElementType type) {
    return type == ElementType::kInt4 || type == ElementType::kInt2;
}

float decode(int code, ElementType type) {
    if (is_narrow_integer(type)) {
        const int count = 1 << bit_width(type);
        return static_cast<float>(is_signed_integer(type) && code >= count / 2 ? code - count : code);
    }
    return static_cast<float>(FloatFormat::of(type)->decode(code));
}

/// The number that float8e8m0 holds for this one: a power of two, or NaN.
double round_to_power(double number, NarrowRounding rounding) {
    const double magnitude = std::abs(number);
    const double bounded = std::clamp(magnitude, 0x1p-127, 0x1p127);
    if (std::isnan(number) || (bounded != magnitude && !rounding.saturate)) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    const double below = std::ldexp(1.0, std::ilogb(bounded));
    const bool rounds_up = (rounding.direction == NarrowRounding::Direction::kUp && bounded > below) ||
                           (rounding.direction == NarrowRounding::Direction::kNearest && bounded >= 1.5 * below);
    return rounds_up ? 2 * below : below;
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
    const FloatFormat* format = FloatFormat::of(type);
    std::transform(numbers, numbers + count, codes, [&](double number) {
        if (format == nullptr) {
            return static_cast<std::uint8_t>(encode_integer(number, type));
        }
        const double rounded = type == ElementType::kFloat8E8M0 ? round_to_power(number, rounding) : number;
        return static_cast<std::uint8_t>(format->encode(rounded, rounding.saturate));
    });
}

}  // namespace sardonyx::cpu
