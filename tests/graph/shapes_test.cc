#include <gmock/gmock.h>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "tests/graph/graph_fixture.h"

namespace sardonyx {
namespace {

class ShapeInference : public GraphFixture {
public:
    /// The size of an axis as a vector of one element, in the way that PyTorch exports it.
    Edge* size_of(Edge* edge, int64_t axis) {
        Edge* index = builder.constant(scalar_tensor(ElementType::kInt64, static_cast<double>(axis)));
        Edge* size = builder.add("Gather", {builder.add("Shape", {edge}), index});
        return builder.add("Unsqueeze", {size, builder.integers({0})});
    }

    Edge* reshape(Edge* edge, const std::vector<Edge*>& sizes) {
        return builder.add("Reshape", {edge, builder.add("Concat", sizes, AlongAxis(0))});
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
    EXPECT_EQ(to_string(flat->facts), "float[s1*s2, 64]");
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

TEST_F(ShapeInference, AddsSizesAndTakesThemApartAgain) {
    Edge* joined = builder.add("Concat", {hidden, input("first", {hidden->facts.dim(0), 1, 64})}, AlongAxis(1));
    EXPECT_EQ(to_string(joined->facts), "float[s1, s2+1, 64]");
    Edge* last = builder.add("Slice", {joined, size_of(hidden, 1), size_of(joined, 1), builder.integers({1})});
    EXPECT_EQ(to_string(last->facts), "float[s1, 1, 64]");
}

TEST_F(ShapeInference, GivesASizeThatItCannotExpressASymbolOfItsOwn) {
    Edge* count = builder.cast(input("count", {1}), ElementType::kInt64);
    Edge* some = builder.add("Slice", {hidden, builder.integers({0}), count});
    EXPECT_EQ(to_string(some->facts), "float[s3, s2, 64]");
    EXPECT_TRUE(builder.add("Relu", {some})->facts.shape == some->facts.shape);
}

TEST_F(ShapeInference, LeavesShapesThatCannotFitForARunToReport) {
    EXPECT_EQ(to_string(reshape(hidden, {builder.integers({5, 128})})->facts), "float[5, 128]");
    EXPECT_EQ(to_string(reshape(input("x"), {builder.integers({4, -1})})->facts), "float[...]");
    EXPECT_EQ(to_string(builder.add("MatMul", {hidden, input("y")})->facts), "float[...]");
}

}  // namespace
}  // namespace sardonyx
