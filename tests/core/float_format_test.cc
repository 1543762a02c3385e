#include "core/tensor/float_format.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

namespace sardonyx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::vector<FloatFormat> every_format() {
    std::vector<FloatFormat> formats;
    for (int type = 1; type <= static_cast<int>(kLastElementType); ++type) {
        if (const FloatFormat* format = FloatFormat::of(static_cast<ElementType>(type))) {
            formats.push_back(*format);
        }
    }
    return formats;
}

TEST(FloatFormat, EncodesEveryNumberAsTheCodeThatItCameFrom) {
    ASSERT_EQ(every_format().size(), 10U);
    for (const FloatFormat& format : every_format()) {
        for (std::uint32_t code = 0; code < 1U << bit_width(format.type); ++code) {
            const double number = format.decode(code);
            const std::uint32_t again = format.encode(number, /*saturate=*/false);
            ASSERT_TRUE(std::isnan(number) ? std::isnan(format.decode(again)) : again == code)
                << type_name(format.type) << " " << code;
        }
    }
}

TEST(FloatFormat, RoundsToTheNearestNeighbourAndTiesToTheEvenOne) {
    for (const FloatFormat& format : every_format()) {
        const std::uint32_t largest = format.encode(kInfinity, /*saturate=*/true);
        for (std::uint32_t code = 0; code < largest; ++code) {
            const double below = format.decode(code);
            const double above = format.decode(code + 1);
            const double middle = (below + above) / 2;
            ASSERT_EQ(format.spacing_at(below), above - below) << type_name(format.type) << " " << code;
            ASSERT_EQ(format.encode(std::nextafter(middle, below), true), code);
            ASSERT_EQ(format.encode(std::nextafter(middle, above), true), code + 1);
            ASSERT_EQ(format.encode(middle, true), format.mantissa_bits > 0 ? code + code % 2 : code + 1);
        }
    }
}

TEST(FloatFormat, ReadsBFloat16AsTheUpperHalfOfAFloat) {
    const FloatFormat& format = *FloatFormat::of(ElementType::kBFloat16);
    for (std::uint32_t code = 0; code <= 0xFFFF; ++code) {
        const auto expected = std::bit_cast<float>(code << 16);
        ASSERT_TRUE(std::isnan(expected) ? std::isnan(format.decode(code)) : format.decode(code) == expected) << code;
    }
}

TEST(FloatFormat, GivesWhatTheTypeHasForANumberBeyondItsRange) {
    const auto beyond = [](ElementType type, bool saturate) {
        const FloatFormat& format = *FloatFormat::of(type);
        return format.decode(format.encode(-1e30, saturate));
    };
    EXPECT_EQ(beyond(ElementType::kFloat8E4M3FN, true), -448);
    EXPECT_EQ(beyond(ElementType::kFloat8E5M2, true), -57344);
    EXPECT_EQ(beyond(ElementType::kFloat8E5M2, false), -kInfinity);
    EXPECT_TRUE(std::isnan(beyond(ElementType::kFloat8E4M3FNUZ, false)));
    EXPECT_EQ(beyond(ElementType::kFloat4E2M1, false), -6);
}

}  // namespace
}  // namespace sardonyx
