#include <limits>

#include "core/tensor/tensor_elements.h"
#include "tests/core/error_matcher.h"
#include "tests/graph/graph_fixture.h"

namespace sardonyx {
namespace {

TEST(Dim, AddsOnlyLikeTerms) {
    const Dim batch = Dim::symbol(1);
    EXPECT_EQ(to_string(Dim(2) + 3), "5");
    EXPECT_EQ(to_string(batch + batch * 2), "3*s1");
    EXPECT_EQ(to_string(batch + 0), "s1");
    EXPECT_EQ(to_string(batch * 2 - (batch + batch)), "0");
    EXPECT_TRUE((batch + 1).is_unknown());
    EXPECT_TRUE((batch + Dim::symbol(2)).is_unknown());
}

TEST(Dim, MultipliesAFewSymbolsInAnyOrder) {
    const Dim batch = Dim::symbol(1);
    const Dim length = Dim::symbol(2);
    EXPECT_TRUE(batch * 4 * length == length * 2 * (batch * 2));
    EXPECT_EQ(to_string(batch * length * length), "s2*s2*s1");
    EXPECT_TRUE((batch * length * length * batch).is_unknown());
    EXPECT_EQ(to_string(product({Dim(), batch, 0})), "0");
}

TEST(Dim, DividesSymbolsOnlyExactly) {
    const Dim batch = Dim::symbol(1);
    const Dim length = Dim::symbol(2);
    EXPECT_EQ(to_string(Dim(-7) / 2), "-3");
    EXPECT_EQ(to_string(batch * length * 12 / (length * 4)), "3*s1");
    EXPECT_TRUE((batch * 3 / 2).is_unknown());
    EXPECT_TRUE((batch / length).is_unknown());
    EXPECT_TRUE((batch / 0).is_unknown());
}

TEST(Dim, BecomesUnknownOnOverflow) {
    constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
    EXPECT_TRUE((Dim(kLargest) + 1).is_unknown());
    EXPECT_TRUE((Dim::symbol(1) * kLargest * 2).is_unknown());
    EXPECT_TRUE((Dim(-kLargest - 1) / -1).is_unknown());
}

TEST(Dim, ClaimsOnlyWhatItCanProve) {
    const Dim batch = Dim::symbol(1);
    EXPECT_FALSE(Dim() == Dim());
    EXPECT_FALSE(batch == Dim::symbol(2));
    EXPECT_FALSE(differ(batch, Dim::symbol(2)));
    EXPECT_FALSE(differ(batch, batch * 2));  // Both may be zero.
    EXPECT_TRUE(differ(2, 3));
    EXPECT_TRUE(may_be_equal({batch, 3}, {5, Dim()}));
    EXPECT_FALSE(may_be_equal({batch, 3}, {batch}));
}

TEST(Dim, BroadcastsWithoutGuessing) {
    const Dim batch = Dim::symbol(1);
    EXPECT_EQ(to_string(broadcast_dims({batch, 1, batch, batch, batch}, {batch, batch, 4, Dim::symbol(2)})),
              "[s1, s1, s1, 4, ?]");
    EXPECT_THAT([&] { broadcast_dims({batch, 2}, {3}); }, is_refused_with("[s1, 2] and [3] do not broadcast"));
}

class ShapeInference : public GraphFixture {
public:
    /// The size of an axis as a vector of one element, in the way that PyTorch exports it.
    Edge* size_of(Edge* edge, int64_t axis) {
        Edge* index = builder.constant(scalar_tensor(ElementType::kInt64, static_cast<double>(axis)));
        Edge* size = builder.add("Gather", {builder.add("Shape", {edge}), index});
        return builder.add("Unsqueeze", {size, builder.integers({0})});
    }

    Edge* reshape(Edge* edge, const std::vector<Edge*>& sizes) {
        return builder.add("Reshape", {edge, builder.add("Concat", sizes, {{"axis", 0}})});
    }

    Edge* hidden = input("hidden", {graph.new_symbol(), graph.new_symbol(), 64});
};

TEST_F(ShapeInference, FollowsSymbolsThroughTheSplitIntoHeads) {
    Edge* heads = reshape(hidden, {size_of(hidden, 0), size_of(hidden, -2), builder.integers({-1, 16})});
    EXPECT_EQ(to_string(heads->facts), "float[s1, s2, 4, 16]");
    Edge* scores =
        builder.add("MatMul", {builder.transpose(heads, {0, 2, 1, 3}), builder.transpose(heads, {0, 2, 3, 1})});
    EXPECT_EQ(to_string(scores->facts), "float[s1, 4, s2, s2]");
}

TEST_F(ShapeInference, FollowsArithmeticOnSizes) {
    Edge* tokens = builder.add("Mul", {size_of(hidden, 0), size_of(hidden, 1)});
    Edge* flat = reshape(hidden, {tokens, builder.integers({64})});
    EXPECT_EQ(to_string(flat->facts), "float[s2*s1, 64]");
    EXPECT_EQ(to_string(reshape(flat, {size_of(hidden, 0), builder.integers({-1, 32})})->facts), "float[s1, 2*s2, 32]");
}

TEST_F(ShapeInference, DoesNotTrustASizeThatMayCopyAnother) {
    // Without tokens the first size is zero, and the result is [s1, 0].
    Edge* tokens = builder.add("Mul", {size_of(hidden, 0), size_of(hidden, 1)});
    EXPECT_EQ(to_string(reshape(hidden, {tokens, builder.integers({-1})})->facts), "float[s3, s4]");
}

TEST_F(ShapeInference, KnowsTheValueOfAFixedSize) {
    const std::optional<Tensor> fixed = size_of(hidden, 2)->facts.tensor_from_elements();
    ASSERT_TRUE(fixed);
    EXPECT_THAT(to_integers(*fixed), testing::ElementsAre(64));
    EXPECT_FALSE(size_of(hidden, 1)->facts.tensor_from_elements());
}

TEST_F(ShapeInference, GivesASizeThatItCannotExpressASymbolOfItsOwn) {
    Edge* joined = builder.add("Concat", {hidden, input("first", {hidden->facts.dim(0), 1, 64})}, {{"axis", 1}});
    EXPECT_FALSE(joined->facts.dim(1) == hidden->facts.dim(1));
    EXPECT_TRUE(builder.add("Relu", {joined})->facts.shape == joined->facts.shape);
}

TEST_F(ShapeInference, LeavesShapesThatCannotFitForARunToReport) {
    EXPECT_EQ(to_string(reshape(hidden, {builder.integers({5, 128})})->facts), "float[5, 128]");
    EXPECT_EQ(to_string(reshape(input("x"), {builder.integers({4, -1})})->facts), "float[...]");
    EXPECT_EQ(to_string(builder.add("MatMul", {hidden, input("y")})->facts), "float[...]");
}

}  // namespace
}  // namespace sardonyx
