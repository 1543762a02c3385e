#include "graph/parameters.h"

#include <gmock/gmock.h>

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/ops/tensor/assembling.h"
#include "sardonyx/error.h"
#include "tests/graph/graph_fixture.h"

namespace sardonyx {
namespace {

struct Margin {
    PadMode mode = PadMode::kConstant;
    float value = 0;
};

auto fields_of(const Margin& margin) {
    return fields({{"mode", margin.mode}, {"value", margin.value}});
}

struct Frame {
    std::vector<Margin> margins;
    std::optional<int64_t> width;
    std::optional<Tensor> picture;
    std::shared_ptr<Graph> body;
};

auto fields_of(const Frame& frame) {
    return fields(
        {{"margins", frame.margins}, {"width", frame.width}, {"picture", frame.picture}, {"body", frame.body}});
}

TEST(NodeParameters, AreEqualOnlyIfEveryFieldIs) {
    const auto samples = [] {
        constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
        return std::vector<Parameters>{
            {},
            Margin(),
            Frame(),
            Frame{.margins = {{}}},
            Frame{.margins = {{.mode = PadMode::kWrap}}},
            Frame{.margins = {{.value = -0.0F}}},
            Frame{.margins = {{.value = kNan}}},
            Frame{.width = 0},
            Frame{.picture = integer_vector(Integers{1, 2})},
            Frame{.picture = integer_vector(Integers{1, 3})},
        };
    };
    const std::vector<Parameters> left = samples();
    const std::vector<Parameters> right = samples();
    for (size_t row = 0; row < left.size(); ++row) {
        for (size_t column = 0; column < right.size(); ++column) {
            EXPECT_EQ(left[row] == right[column], row == column) << row << " and " << column;
        }
    }
}

TEST(NodeParameters, PrintWhatDiffersFromTheDefaults) {
    EXPECT_EQ(Parameters(Frame()).text(), "");
    EXPECT_EQ(Parameters(Frame{.margins = {{PadMode::kEdge}, {.value = 0.5F}}, .width = 3}).text(),
              "margins=[{mode=edge}, {value=0.5}], width=3");
    EXPECT_EQ(Parameters(Frame{.margins = std::vector<Margin>(100)}).text(), "margins=[100 values]");
    EXPECT_EQ(Parameters(AlongAxis(0)).text(), "axis=0");
}

TEST(NodeParameters, ListTheirSubgraphsAndCompareThemByIdentity) {
    const auto body = std::make_shared<Graph>();
    const Parameters parameters = Frame{.body = body};
    EXPECT_THAT(parameters.subgraphs(), testing::ElementsAre(testing::FieldsAre("body", body.get())));
    EXPECT_TRUE(parameters == Frame{.body = body});
    EXPECT_FALSE(parameters == Frame{.body = std::make_shared<Graph>()});
}

TEST(NodeParameters, RefuseToBeReadAsAnotherStruct) {
    const Parameters parameters = Margin{.value = 2};
    EXPECT_EQ(parameters.as<Margin>().value, 2);
    EXPECT_EQ(parameters.find<Frame>(), nullptr);
    EXPECT_THROW(static_cast<void>(parameters.as<Frame>()), Error);
    EXPECT_THROW(static_cast<void>(Parameters().as<Margin>()), Error);
}

using BuiltNode = GraphFixture;

TEST_F(BuiltNode, HasTheDefaultsOfItsOperatorUnlessItIsGivenParameters) {
    Edge* x = input("x");
    EXPECT_EQ(builder.add("Flatten", {x})->producer()->parameters.as<AlongAxis>().axis, 1);
    const Node& given = builder.add_node("Flatten", {x}, AlongAxis(2), 1);
    EXPECT_EQ(builder.add_like(given, {input("y")}).parameters.as<AlongAxis>().axis, 2);
}

}  // namespace
}  // namespace sardonyx
