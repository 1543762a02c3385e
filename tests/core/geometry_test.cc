#include "core/tensor/geometry.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "tests/core/error_matcher.h"

namespace sardonyx {
namespace {

constexpr ElementType kFloat = ElementType::kFloat32;

std::vector<int64_t> offsets_of(const Geometry& geometry) {
    std::vector<int64_t> offsets(geometry.element_count());
    for (int64_t index = 0; index < geometry.element_count(); ++index) {
        offsets[index] = geometry.offset_of(index);
    }
    return offsets;
}

Shape random_permutation(size_t rank, std::mt19937& random) {
    Shape order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    return order;
}

/// Some axes are transposed, and some are repeated, reversed or stepped.
Geometry random_view(std::mt19937& random) {
    Shape shape(random() % 5);
    std::ranges::generate(shape, [&] { return 1 + random() % 4; });
    const Layout layout = random() % 2 == 0 ? Layout() : Layout(random_permutation(shape.size(), random));
    Geometry view = Geometry::dense(kFloat, shape, layout);
    for (int64_t& stride : view.strides) {
        stride *= std::array{1, 1, 1, 2, 0, -1}[random() % 6];
    }
    return view;
}

Shape random_factors(int64_t product, std::mt19937& random) {
    Shape factors(1 + random() % 4, 1);
    for (const int64_t prime : {2, 3}) {
        for (; product % prime == 0; product /= prime) {
            factors[random() % factors.size()] *= prime;
        }
    }
    return factors;
}

/// The only strides that could give `offsets` are those of the first step along each axis.
bool some_strides_give(const std::vector<int64_t>& offsets, const Shape& shape) {
    Geometry candidate = Geometry::dense(kFloat, shape);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        candidate.strides[axis] = shape[axis] == 1 ? 0 : offsets[candidate.strides[axis]];
    }
    return offsets_of(candidate) == offsets;
}

TEST(AxisVector, InsertsErasesAndSlices) {
    Shape shape{2, 3, 4};
    shape.insert(1, 9);
    shape.insert(4, 7);
    shape.erase(0);
    EXPECT_EQ(shape, (Shape{9, 3, 4, 7}));
    EXPECT_EQ(shape.slice(1, 3), (Shape{3, 4}));
    EXPECT_EQ(shape.from(4), Shape());
    shape.resize(1);
    shape.resize(3, 5);
    EXPECT_EQ(shape, (Shape{9, 5, 5}));
}

TEST(AxisVector, RefusesMoreAxesThanTheLimit) {
    Shape shape(kMaxRank);
    EXPECT_THAT([&] { shape.push_back(1); }, fails_with(ErrorCode::kNotImplemented, "at most 12 axes"));
}

TEST(Shape, CountsElementsAndRefusesImpossibleSizes) {
    EXPECT_EQ(element_count(Shape{}), 1);
    EXPECT_EQ(element_count(Shape{2, 3}), 6);
    EXPECT_EQ(element_count(Shape{2, 0, 3}), 0);
    EXPECT_THAT([] { element_count(Shape{2, -1}); }, is_refused_with("[2, -1]"));
    EXPECT_THAT([] { element_count(Shape{0, INT64_MAX, 2}); }, is_refused_with("too large"));
}

TEST(Shape, NormalizesAxes) {
    EXPECT_EQ(normalize_axis(-3, 3), 0U);
    EXPECT_EQ(normalize_axis(2, 3), 2U);
    EXPECT_THAT([] { normalize_axis(3, 3); }, is_refused_with("axis 3"));
    EXPECT_THAT([] { normalize_axis(-1, 0); }, is_refused_with("rank 0"));
}

TEST(Shape, Broadcasts) {
    EXPECT_EQ(broadcast_shapes({3, 1}, {2, 1, 4}), (Shape{2, 3, 4}));
    EXPECT_EQ(broadcast_shapes({1}, {0}), Shape{0});
    EXPECT_EQ(broadcast_shapes({}, {5}), Shape{5});
    EXPECT_THAT([] { broadcast_shapes({2, 3}, {0}); }, is_refused_with("[2, 3] and [0]"));
}

TEST(Layout, PutsChannelsInnermost) {
    EXPECT_EQ(Layout::channels_last(4).strides({2, 3, 4, 5}), (Strides{60, 1, 15, 3}));
    EXPECT_TRUE(Layout::channels_last(2).is_row_major());
    EXPECT_TRUE(Layout::channels_last(4).transposed(Shape{0, 2, 3, 1}).is_row_major());
    EXPECT_FALSE(Layout::channels_last(4).fits(3));
}

TEST(Layout, HasReadableNames) {
    EXPECT_EQ(to_string(Layout(Shape{0, 1, 2})), "row-major");
    EXPECT_EQ(to_string(Layout::channels_last(5)), "channels-last");
    EXPECT_EQ(to_string(Layout(Shape{1, 0})), "order [1, 0]");
}

TEST(Layout, FollowsItsMemoryThroughATranspose) {
    std::mt19937 random(1);
    const Shape shape{2, 3, 4, 5};
    for (int trial = 0; trial < 100; ++trial) {
        const Layout layout(random_permutation(shape.size(), random));
        const Shape permutation = random_permutation(shape.size(), random);
        Geometry view{.type = kFloat};
        for (const int64_t axis : permutation) {
            view.shape.push_back(shape[axis]);
            view.strides.push_back(layout.strides(shape)[axis]);
        }
        EXPECT_TRUE(view.is_dense(layout.transposed(permutation)));
        EXPECT_EQ(view.nearest_layout(), layout.transposed(permutation));
    }
}

TEST(Geometry, IgnoresTheStridesOfSingleAxesAndEmptyTensors) {
    EXPECT_TRUE(Geometry::dense(kFloat, {2, 3, 1, 1}, Layout::channels_last(4)).is_dense());
    EXPECT_FALSE(Geometry::dense(kFloat, {2, 3, 2, 1}, Layout::channels_last(4)).is_dense());
    EXPECT_TRUE((Geometry{kFloat, {3, 0}, {7, 7}}).is_dense());
}

TEST(Geometry, IsNotDenseInALayoutOfAnotherRank) {
    EXPECT_FALSE(Geometry::dense(kFloat, {2, 3}).is_dense(Layout::channels_last(4)));
}

TEST(Geometry, BroadcastsWithZeroStrides) {
    const Geometry column = Geometry::dense(kFloat, {3, 1});
    EXPECT_EQ(column.broadcast_to({2, 3, 4}).strides, (Strides{0, 1, 0}));
    EXPECT_THAT([&] { return column.broadcast_to({4}); }, is_refused_with("[3, 1] does not broadcast to [4]"));
}

TEST(Geometry, ReshapesWithoutACopyExactlyWhenStridesAllow) {
    std::mt19937 random(2);
    for (int trial = 0; trial < 5000; ++trial) {
        const Geometry view = random_view(random);
        const Shape target = random_factors(view.element_count(), random);
        SCOPED_TRACE(to_string(view.shape) + " by " + to_string(view.strides) + " to " + to_string(target));

        const std::optional<Geometry> result = view.reshaped(target);
        ASSERT_EQ(result.has_value(), some_strides_give(offsets_of(view), target));
        if (result) {
            ASSERT_EQ(result->shape, target);
            ASSERT_EQ(offsets_of(*result), offsets_of(view));
        }
    }
}

}  // namespace
}  // namespace sardonyx
