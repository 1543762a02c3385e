#include "graph/dim.h"

#include <functional>
#include <limits>
#include <random>

#include "graph/expression.h"
#include "tests/core/error_matcher.h"

namespace sardonyx {
namespace {

constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();

class SizesAtLoad : public testing::Test {
public:
    ExpressionTable table;
    Dim batch = table.new_symbol();
    Dim length = table.new_symbol();
};

TEST_F(SizesAtLoad, GatherLikeTerms) {
    EXPECT_EQ(to_string(Dim(2) + 3), "5");
    EXPECT_EQ(to_string(batch + batch * 2), "3*s1");
    EXPECT_EQ(to_string(batch * 2 - (batch + batch)), "0");
    EXPECT_EQ(to_string(1 + length - batch), "-s1+s2+1");
    EXPECT_EQ(to_string(length * 2 + 2), "2*(s2+1)");
    EXPECT_TRUE(batch + length + 1 - length == 1 + batch);
}

TEST_F(SizesAtLoad, MultiplyInAnyOrderAndCancel) {
    EXPECT_TRUE(batch * 4 * length == length * 2 * (batch * 2));
    EXPECT_EQ(to_string(product({Dim(), batch, 0})), "0");
    EXPECT_EQ(to_string(Dim(-7) / 2), "-3");
    EXPECT_EQ(to_string(batch * length * 12 / (length * 4)), "3*s1");
    EXPECT_EQ(to_string((length + 1) * batch * 8 / (batch * 8)), "s2+1");
    EXPECT_EQ(to_string(ceil_divide(batch * 3, 2)), "(3*s1+1)/2");
    EXPECT_TRUE((batch / 0).is_unknown());
}

TEST_F(SizesAtLoad, BecomeUnknownOnOverflow) {
    EXPECT_TRUE((Dim(kLargest) + 1).is_unknown());
    EXPECT_TRUE((batch * kLargest * 2).is_unknown());
    EXPECT_TRUE((Dim(-kLargest - 1) / -1).is_unknown());
}

TEST_F(SizesAtLoad, ClaimOnlyWhatTheyCanProve) {
    EXPECT_FALSE(Dim() == Dim());
    EXPECT_FALSE(batch == length);
    EXPECT_FALSE(differ(batch, batch * 2));  // Both may be zero.
    EXPECT_TRUE(differ(2, 3));
    EXPECT_TRUE(batch < batch + length + 1);
    EXPECT_FALSE(batch < batch + length);
    EXPECT_FALSE(batch >= batch + length);
    EXPECT_TRUE(minimum(batch + length, batch) == batch);
    EXPECT_EQ(to_string(maximum(batch - 2, 0)), "max((s1-2),0)");
    EXPECT_TRUE(may_be_equal({batch, 3}, {5, Dim()}));
    EXPECT_FALSE(may_be_equal({batch, 3}, {batch}));
    EXPECT_TRUE(is_zero_with(batch * length, batch * (length + 1)));
    EXPECT_FALSE(is_zero_with(batch, batch * length));
}

TEST_F(SizesAtLoad, BroadcastWithoutGuessing) {
    const Dims joint = broadcast_dims({batch, 1, batch, batch, batch}, {batch, batch, 4, length});
    EXPECT_EQ(to_string(joint), "[s1, s1, s1, 4, broadcast(s1,s2)]");
    EXPECT_TRUE(broadcast_dims({length}, joint) == joint);
    EXPECT_THAT([&] { broadcast_dims({batch, 2}, {3}); }, is_refused_with("[s1, 2] and [3] do not broadcast"));
}

TEST_F(SizesAtLoad, OfTwoGraphsDoNotMix) {
    ExpressionTable other;
    const Dim foreign = other.new_symbol();
    EXPECT_FALSE(foreign == batch);
    EXPECT_TRUE((foreign + batch).is_unknown());
}

TEST(SizesInAPlan, RecordEachAnswerAsAGuard) {
    ExpressionTable table;
    const Dim past = table.symbol_for(7);
    const Dim total = table.symbol_for(8);
    EXPECT_TRUE(past + 1 == total);
    EXPECT_TRUE(total < 512);
    EXPECT_TRUE(past > 1 && past != 0);  // These hold for every symbol.
    EXPECT_EQ(to_string(past * 2), "14");
    EXPECT_THAT(table.describe_guards(), testing::ElementsAre("s2 <= 511", "s2 == s1+1"));
    EXPECT_EQ(past.value(), 7);
    EXPECT_THAT(table.describe_guards(), testing::Contains("s1 == 7"));
}

/// Applies a seeded series of operations and questions to a few sizes. A question's answer counts as a size.
std::vector<Dim> follow(unsigned seed, std::vector<Dim> sizes) {
    using Operation = std::function<Dim(const Dim&, const Dim&)>;
    static const std::vector<Operation> kOperations{
        std::plus(),
        std::minus(),
        std::multiplies(),
        std::divides(),
        std::modulus(),
        minimum,
        maximum,
        [](const Dim& left, const Dim& right) { return Dim(left < right ? 1 : 0); },
        [](const Dim& left, const Dim& right) { return Dim(left <= right ? 2 : -1); },
        [](const Dim& left, const Dim& right) { return left == right ? left : right; },
    };
    std::mt19937 random(seed);
    sizes.insert(sizes.end(), {2, -3, seed % 4 == 0 ? kLargest / 9 : 6});
    for (int step = 0; step < 12; ++step) {
        const Operation& operation = kOperations[random() % kOperations.size()];
        const Dim left = sizes[random() % sizes.size()];
        const Dim result = operation(left, sizes[random() % sizes.size()]);
        sizes.push_back(result.is_unknown() ? 0 : result);
    }
    return sizes;
}

TEST(SizesInAPlan, AgreeWithNumbersWheneverTheGuardsHold) {
    std::mt19937 random(0);
    int served = 0;
    for (unsigned seed = 0; seed < 3000; ++seed) {
        ExpressionTable table;
        const std::vector<Dim> planned = follow(seed, {table.symbol_for(4), table.symbol_for(5), table.symbol_for(9)});
        for (int trial = 0; trial < 8; ++trial) {
            std::vector<int64_t> values = table.values();
            for (size_t symbol = 0; symbol < 3 && trial > 0; ++symbol) {
                values[symbol] = static_cast<int64_t>(random() % 12);
            }
            if (trial > 0 && !table.evaluate(values)) {
                continue;
            }
            ++served;
            const std::vector<Dim> expected = follow(seed, {values[0], values[1], values[2]});
            for (size_t index = 0; index < planned.size(); ++index) {
                ASSERT_EQ(value_of(planned[index], values), expected[index].value())
                    << "seed " << seed << ", " << formula(planned[index]);
            }
        }
    }
    EXPECT_GT(served, 10'000);
}

}  // namespace
}  // namespace sardonyx
