#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/tensor_elements.h"
#include "tests/core/error_matcher.h"

namespace sardonyx {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

TEST(ConvertNumber, TruncatesTowardsZeroAndKeepsTheLowBits) {
    EXPECT_EQ(convert_number<int>(2.9F), 2);
    EXPECT_EQ(convert_number<int>(-2.9), -2);
    EXPECT_EQ(convert_number<std::uint8_t>(257.0F), 1);
    EXPECT_EQ(convert_number<std::uint8_t>(-1.0F), 255);
    EXPECT_TRUE(convert_number<bool>(0.25F));
}

TEST(ConvertNumber, DefinesWhatTheLanguageDoesNot) {
    EXPECT_EQ(convert_number<int64_t>(std::nanf("")), 0);
    EXPECT_EQ(convert_number<int64_t>(kInfinity), INT64_MAX);
    EXPECT_EQ(convert_number<int64_t>(0x1p63), INT64_MAX);
    EXPECT_EQ(convert_number<int64_t>(-kInfinity), INT64_MIN);
    EXPECT_EQ(convert_number<std::uint64_t>(0x1p63), std::uint64_t{1} << 63);
    EXPECT_EQ(convert_number<std::uint64_t>(0x1p64), UINT64_MAX);
}

TEST(ConvertNumber, RoundsSixteenBitFloatsToEven) {
    EXPECT_EQ(to_doubles(scalar_tensor(ElementType::kFloat16, 2049))[0], 2048);
    EXPECT_EQ(to_doubles(scalar_tensor(ElementType::kFloat16, 2051))[0], 2052);
    EXPECT_EQ(to_doubles(scalar_tensor(ElementType::kBFloat16, 259))[0], 260);
}

TEST(Rounding, GoesUpWithoutOverflowing) {
    EXPECT_EQ(ceil_divide(0, 4), 0);
    EXPECT_EQ(ceil_divide(INT64_MAX, 2), int64_t{1} << 62);
    EXPECT_EQ(round_up(64, 64), 64);
    EXPECT_EQ(round_up(65, 64), 128);
}

TEST(CheckedArithmetic, RefusesOverflow) {
    EXPECT_EQ(checked_add<int64_t>(INT64_MAX - 1, 1), INT64_MAX);
    EXPECT_THAT([] { checked_add<int64_t>(INT64_MAX, 1); }, is_refused_with("overflows"));
    EXPECT_THAT([] { checked_multiply<size_t>(SIZE_MAX, 2); }, is_refused_with("overflows"));
}

TEST(ElementTraits, FollowOnnxNumbers) {
    EXPECT_EQ(type_name(element_type_from_number(11)), "double");
    EXPECT_EQ(type_name(ElementType::kInt2), "int2");
    EXPECT_TRUE(is_float(ElementType::kBFloat16));
    EXPECT_FALSE(is_integer(ElementType::kBool));
    EXPECT_FALSE(is_computable(ElementType::kString));
    EXPECT_THAT([] { element_type_from_number(257); }, is_refused_with("257"));
}

TEST(RethrowWithContext, PrefixesTheMessageAndGivesEveryExceptionACode) {
    const auto rethrowing = []<typename Exception>(const Exception& exception) {
        return [exception] {
            try {
                throw Exception(exception);
            } catch (...) {
                rethrow_with_context("node 'a'");
            }
        };
    };
    EXPECT_THAT(rethrowing(Error(ErrorCode::kFileError, "gone")), fails_with(ErrorCode::kFileError, "node 'a': gone"));
    EXPECT_THAT(rethrowing(std::bad_alloc()), fails_with(ErrorCode::kOutOfMemory, "node 'a'"));
    EXPECT_THAT(rethrowing(std::logic_error("odd")), fails_with(ErrorCode::kInternal, "node 'a': odd"));
}

}  // namespace
}  // namespace sardonyx
